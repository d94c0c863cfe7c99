"""outbox uninstall takes away what migrate added, and nothing else."""

import subprocess

import psycopg
import pytest

from support import unique, wait_until
from support.debezium import TABLE_SQL
from support.tables import CLASSIC, MAPPED

STATE = "id::text, event_type, payload, status, processed_at, retry_count, error_message, message_key"
TABLES = {"classic": CLASSIC, **MAPPED}


def schema_of(db):
    command = [db.server.tool("pg_dump"), "--schema-only", db.url]
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [line for line in dump.splitlines() if not line.startswith("\\")]


def objects(db):
    return sorted(
        name
        for (name,) in db.sql("""SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
                                 UNION ALL
                                 SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace""")
    )


def uninstall(outbox, how, *flags):
    if how == "command":
        outbox.run("uninstall", *flags)
        assert "nothing to remove" in outbox.run("uninstall", *flags).stderr
        return
    before = schema_of(outbox.db)
    script = outbox.run("uninstall", "--print", *flags).stdout
    assert schema_of(outbox.db) == before
    with outbox.db.connect() as conn:
        conn.execute(script * 2)


both_ways = pytest.mark.parametrize("how", ["command", "script"])


@pytest.fixture
def relay(new_outbox, db, kafka):
    return new_outbox(db, kafka, migrate=False)


@both_ways
@pytest.mark.parametrize("name", TABLES)
def test_an_adopted_table_is_as_it_was(relay, db, kafka, name, how):
    table, topic = TABLES[name], kafka.topic()
    db.sql(table.create)
    before = schema_of(db)
    relay.settings |= table.settings
    table.write(db, topic)
    if how == "script":
        with db.connect() as conn:
            conn.execute(relay.run("migrate", "--print").stdout)
    relay.run("migrate", "--partitions", 4)
    relay.drain()

    uninstall(relay, how)
    assert schema_of(db) == before
    table.write(db, topic)
    assert (table.count(db, done=True), table.count(db, done=False)) == (1, 1)


def test_what_the_user_had_or_added_since_stays(db_outbox, db, postgres, cleanup):
    had = f"""{CLASSIC.create}; CREATE SEQUENCE outbox_messages_seq; CREATE TABLE outbox_messages_events ();
              ALTER TABLE outbox_messages ADD message_key text, SET (fillfactor = 50)"""
    added = """CREATE FUNCTION outbox_messages_restore(n int) RETURNS int LANGUAGE sql AS 'SELECT n';
               ALTER TABLE outbox_messages ADD outbox_note text, SET (vacuum_truncate = true)"""
    untouched = postgres.create_database()
    cleanup.callback(postgres.drop_database, untouched)
    untouched.sql(f"{had}; {added}")
    db.sql(had)
    db_outbox.run("migrate")
    db.sql(added)

    db_outbox.run("uninstall")
    assert schema_of(db) == schema_of(untouched)


def test_a_restored_table_with_a_joined_id_is_as_it_was(db_outbox, db):
    db.sql("CREATE TABLE log (a int, b timestamptz, body json, outbox_retry_count int, PRIMARY KEY (a, b))")
    before = schema_of(db)
    columns = {"id": "a, b", "payload": "body", "key": "body->k", "processed_at": "outbox_processed_at"}
    db_outbox.settings |= {"database.table": "log"} | {f"columns.{k}": v for k, v in columns.items()}
    db_outbox.run("migrate")
    dump = subprocess.check_output([db.server.tool("pg_dump"), "--clean", db.url])
    subprocess.run([db.server.tool("psql"), "-qv", "ON_ERROR_STOP=1", db.url], input=dump, check=True)

    db_outbox.run("uninstall")
    assert schema_of(db) == before


@pytest.mark.parametrize("name", ["classic", "classic with a key", "go"])
def test_a_table_that_the_release_adopted_is_as_it_was(new_release, db_outbox, db, name):
    table = TABLES[name.split()[0]]
    db.sql(table.create)
    if "key" in name:
        db.sql("ALTER TABLE outbox_messages ADD message_key text, SET (fillfactor = 70)")
    before = schema_of(db)
    db_outbox.settings |= table.settings
    new_release(db, migrate=False).run("migrate", settings=table.settings)

    assert "run `outbox migrate` first" in db_outbox.run("uninstall", expect=1).stderr
    db_outbox.run("migrate")
    db_outbox.run("uninstall")
    assert schema_of(db) == before


def test_a_table_that_the_release_made_keeps_the_applications_columns(new_release, db_outbox, db):
    new_release(db)
    db_outbox.run("migrate")
    db_outbox.run("uninstall")
    db.insert("type", "key", payload_bytes=b"", deliver_at="2999-01-01")
    assert len(db.dicts("SELECT * FROM outbox_messages")[0]) == 16


@both_ways
def test_sources_are_as_they_were_whether_the_settings_name_them_or_not(db_outbox, db, how):
    db.sql(TABLE_SQL)
    db.sql("""CREATE TABLE parted (LIKE outbox) PARTITION BY LIST (type);
              CREATE TABLE part PARTITION OF parted DEFAULT""")
    before = schema_of(db)
    db_outbox.run("migrate", settings={"database.copy_from": "outbox, parted"})

    db_outbox.settings["database.copy_from"] = "outbox"
    uninstall(db_outbox, how)
    db.sql("DROP TABLE outbox_messages")
    assert schema_of(db) == before


@both_ways
@pytest.mark.kinds
def test_the_products_own_table_keeps_its_events_and_grants_and_can_be_migrated_again(outbox, db, kafka, how):
    topic, role = kafka.topic(), unique("shop")
    db.sql(f"CREATE ROLE {role}; GRANT INSERT (event_type, payload), SELECT ON outbox_messages TO {role}")
    db.insert_many(100, topic)
    cancelled = db.insert(topic, "key")
    outbox.run("cancel", cancelled)
    db.insert("no topic", "key")
    outbox.drain({"retry.max_attempts": 1}, expect=1)
    db.insert(topic, "key")
    events = db.sql(f"SELECT {STATE} FROM outbox_messages_events ORDER BY id")

    assert "1 pending and 1 failed" in outbox.run("uninstall", expect=1).stderr
    uninstall(outbox, how, "--force")
    assert db.sql(f"SELECT {STATE} FROM outbox_messages ORDER BY outbox_messages.id") == events
    assert objects(db) == ["outbox_messages", "outbox_messages_pkey"]
    assert len(db.dicts("SELECT * FROM outbox_messages")[0]) == 16
    assert db.value("SELECT reloptions FROM pg_class WHERE relname = 'outbox_messages'") is None
    db.sql(f"""SET ROLE {role}; INSERT INTO outbox_messages (event_type, payload) VALUES ('{topic}', '{{}}');
               RESET ROLE""")

    outbox.run("migrate")
    outbox.drain(expect=None)
    assert len(kafka.read(topic)) == 102


def test_an_append_only_table_keeps_events_that_share_an_id(db_outbox, db):
    db_outbox.migrate("append-only")
    db.insert("second", id=db.insert("first"))
    assert "no primary key" in db_outbox.run("uninstall", "--force").stderr
    assert db.sql("SELECT event_type FROM outbox_messages ORDER BY 1") == [("first",), ("second",)]


@pytest.mark.parametrize(
    ("kind", "mine", "message"),
    [
        ("stamped", "CREATE VIEW report AS SELECT * FROM outbox_messages_events", "view report"),
        ("stamped", "CREATE VIEW report AS SELECT published_topic FROM outbox_messages", "view report"),
        ("append-only", "ALTER TABLE outbox_messages ADD tenant text", "column tenant"),
        ("append-only", "CREATE POLICY mine ON outbox_messages USING (true)", "policy mine"),
    ],
)
def test_nothing_is_removed_if_something_of_the_users_would_go_too(db_outbox, db, kind, mine, message):
    db_outbox.migrate(kind)
    db.sql(mine)
    before = schema_of(db)
    refusal = db_outbox.run("uninstall", "--force", expect=1).stderr
    assert message in refusal
    assert "CASCADE" not in refusal
    assert schema_of(db) == before


def test_it_refuses_while_an_instance_runs_and_so_does_its_script(outbox, db, kafka):
    script = outbox.run("uninstall", "--print").stdout
    db.insert(kafka.topic())
    instance = outbox.start({"publisher.name": "relay-7"})
    db.wait_processed()
    assert 'the instance "relay-7" is running' in outbox.run("uninstall", expect=1).stderr
    with pytest.raises(psycopg.errors.RaiseException, match="relay-7"):
        db.sql(script)

    outbox.run("uninstall", "--force")
    instance.wait_log("has not been migrated")
    instance.stop(expect=None)
    assert objects(db) == ["outbox_messages", "outbox_messages_pkey"]


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.kinds("stamped", "append-only")
def test_writers_pass_while_it_waits_and_what_they_write_counts(outbox, db, force):
    holder = db.connect()
    db.insert("late", conn=holder)
    command = outbox.start(args=["uninstall", *["--force"] * force])
    command.wait_log("waiting for a moment")
    db.sql("SET lock_timeout = '20s'; INSERT INTO outbox_messages (event_type, status) VALUES ('passes', 1)")
    # It commits when the first part has looked in vain, and the last one waits for its lock.
    wait_until(lambda: db.count("wait_event = 'relation' AND datname = %s", [db.name], "pg_stat_activity"))
    holder.commit()

    command.wait(expect=0 if force else 1)
    assert force or "1 pending" in command.log
    assert db.sql("SELECT event_type FROM outbox_messages ORDER BY 1") == [("late",), ("passes",)]


def test_one_of_several_outboxes_goes_and_its_neighbour_stays(db_outbox, db):
    config = """outboxes = ( { name = "a"; database = { table = "events"; }; },
                             { name = "b"; database = { table = "events_2"; }; } );"""
    db_outbox.run("migrate", "--outbox", "b", config=config)
    before = schema_of(db)
    db_outbox.run("migrate", config=config)

    assert "needs --outbox" in db_outbox.run("uninstall", config=config, expect=2).stderr
    db_outbox.run("uninstall", "--outbox", "a", config=config)
    db.sql("DROP TABLE events")
    assert schema_of(db) == before


def test_a_wrong_table_mapping_or_role_is_refused(db_outbox, db):
    table, role = MAPPED["go"], unique("role")
    assert "does not exist" in db_outbox.run("uninstall", expect=1).stderr
    db.sql(table.create)
    db_outbox.settings |= table.settings
    db_outbox.run("migrate")
    db.sql(f"CREATE ROLE {role} LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")

    assert "other settings" in db_outbox.run("uninstall", settings={"columns.key": None}, expect=1).stderr
    as_role = {"database.url": db.url_with(user=role)}
    assert "as the role that migrated" in db_outbox.run("uninstall", settings=as_role, expect=1).stderr
