"""`outbox migrate`: what it does to a database, and what it refuses to do."""

import subprocess

import psycopg
import pytest

from support import unique, wait_until
from support.tables import CLASSIC, GO, MAPPED

WAITING = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


def schema_of(db):
    command = [db.server.tool("pg_dump"), "--schema-only", db.url]
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [line for line in dump.splitlines() if not line.startswith("\\")]


def run_script(db, script):
    with db.connect() as conn:
        conn.execute(script)


def test_a_new_table_takes_the_contracts_insert(db_outbox, db):
    db_outbox.run("migrate")
    db.sql("INSERT INTO outbox_messages (event_type, message_key, payload) VALUES ('a', 'k', '{}')")
    assert db.sql("SELECT status, outbox_seq, headers FROM outbox_messages") == [(0, 1, {})]
    assert db.value("SELECT partitions FROM outbox_messages_schema") == 16


def test_a_repeat_changes_nothing_and_waits_for_no_writer(db_outbox, db):
    db_outbox.run("migrate", "--partitions", 5)
    before = schema_of(db), db.sql("SELECT * FROM outbox_messages_schema")
    db.insert("a", conn=db.connect())
    assert "already has" in db_outbox.run("migrate").stderr
    assert (schema_of(db), db.sql("SELECT * FROM outbox_messages_schema")) == before


@pytest.mark.parametrize("live", [False, True])
def test_several_migrations_at_once_all_succeed(db_outbox, db, live):
    if live:
        db.sql(CLASSIC.create)
        CLASSIC.write(db, "a")
    for migration in [db_outbox.start(args=("migrate",)) for _ in range(4)]:
        migration.wait()
    assert sum("already has" in migration.log for migration in db_outbox.instances) == 3
    assert db.count("NOT indisvalid", table="pg_index") == 0


@pytest.mark.parametrize("table", [None, CLASSIC, GO], ids=["new", "classic", "mapped"])
def test_the_printed_script_runs_twice_in_a_transaction_and_equals_migrate(new_outbox, postgres, db, table):
    with postgres.create_database() as other:
        printer, migrator = new_outbox(db, migrate=False), new_outbox(other, migrate=False)
        for outbox in (printer, migrator) if table else ():
            outbox.db.sql(table.create)
            table.write(outbox.db, "a")
            outbox.settings |= table.settings
        untouched = schema_of(db)
        script = printer.run("migrate", "--print").stdout
        with db.connect() as conn:
            conn.execute(script)
            conn.rollback()
        assert schema_of(db) == untouched

        run_script(db, script + script)
        run_script(db, script)
        migrator.run("migrate")
        assert schema_of(db) == schema_of(other)
        assert "already has" in printer.run("migrate").stderr
        assert "${" not in script, "Flyway would take it for a placeholder"


def test_printing_for_the_own_table_needs_no_database(cli, db):
    run_script(
        db, cli.run("migrate", "--print", "--partitions", 3, settings={"database.table": "a.b"}).stdout
    )
    assert db.count(table="a.b_partitions") == 3


def test_a_script_never_changes_the_partitions_unasked(db_outbox, db):
    db_outbox.run("migrate", "--partitions", 4)
    with pytest.raises(psycopg.Error, match="has 4 partitions, and this script is for 16"):
        run_script(db, db_outbox.run("migrate", "--print").stdout)


def test_an_older_schema_is_refused_until_it_is_upgraded(db_outbox, db):
    db_outbox.run("migrate")
    current = schema_of(db)
    db.insert("a")
    db.sql("UPDATE outbox_messages_schema SET version = 1; DROP TABLE outbox_messages_changes")
    assert "has schema version 1, and this program needs" in db_outbox.run("status", expect=1).stderr
    db_outbox.run("migrate")
    assert schema_of(db) == current
    assert db_outbox.json("status")["backlog"] == 1


def test_a_newer_schema_is_refused(db_outbox, db):
    db_outbox.run("migrate")
    db.sql("UPDATE outbox_messages_schema SET version = 999, compatible = 999")
    refusal = db_outbox.run("migrate", expect=1).stderr
    assert "schema version 999" in refusal
    assert "upgrade outbox" in refusal
    with pytest.raises(psycopg.Error, match="schema version 999"):
        run_script(db, db_outbox.run("migrate", "--print").stdout)


def test_a_newer_compatible_schema_is_left_as_it_is(db_outbox, db):
    db_outbox.run("migrate")
    db.sql("UPDATE outbox_messages_schema SET version = 999; DROP INDEX outbox_messages_created")
    before = schema_of(db), db.sql("SELECT * FROM outbox_messages_schema")
    assert "already has schema version 999" in db_outbox.run("migrate").stderr
    assert "upgrade outbox" in db_outbox.run("migrate", "--partitions", 3, expect=1).stderr
    assert (schema_of(db), db.sql("SELECT * FROM outbox_messages_schema")) == before


def test_a_dropped_table_is_made_afresh(db_outbox, db):
    db_outbox.run("migrate")
    db.sql("UPDATE outbox_messages_partitions SET watermark = 50; DROP TABLE outbox_messages")
    db_outbox.run("migrate")
    assert db.count() == 0
    assert db.value("SELECT max(watermark) FROM outbox_messages_partitions") == 0


def test_a_classic_table_keeps_its_file_types_and_rows(db_outbox, db):
    db.sql(CLASSIC.create + "; ALTER TABLE outbox_messages SET (fillfactor = 90)")
    CLASSIC.write_history(db, "a")
    CLASSIC.write(db, "a")
    columns = """SELECT attname, format_type(atttypid, atttypmod), attnotnull, pg_relation_filenode(attrelid)
                 FROM pg_attribute WHERE attrelid = 'outbox_messages'::regclass AND attnum BETWEEN 1 AND 13"""
    rows = f"SELECT {', '.join(row[0] for row in db.sql(columns))} FROM outbox_messages ORDER BY id"
    before = db.sql(columns), db.sql(rows)
    db_outbox.run("migrate")
    assert (db.sql(columns), db.sql(rows)) == before
    assert "fillfactor=90" in db.value("SELECT reloptions FROM pg_class WHERE relname = 'outbox_messages'")


@pytest.mark.parametrize("table", [CLASSIC, *MAPPED.values()], ids=["classic", *MAPPED])
def test_writers_pass_while_migrate_waits_for_a_long_transaction(db_outbox, db, table):
    db.sql(table.create)
    slow, writer = db.connect(), db.connect(autocommit=True)
    writer.execute("SET lock_timeout = '10s'")
    table.write(db, "a", conn=slow)
    migration = db_outbox.start(table.settings, args=("migrate",))
    wait_until(lambda: db.value(WAITING), "migrate to queue for its lock")
    table.write(db, "a", conn=writer)
    migration.wait_log("waiting for a moment")
    slow.commit()
    migration.wait()
    table.write(db, "a", conn=writer)
    assert db.value(f"SELECT count(DISTINCT outbox_seq) FROM {table.name} WHERE outbox_seq > 0") == 3


def test_an_index_build_holds_up_no_writer_and_is_redone_if_interrupted(db_outbox, db):
    db.sql(CLASSIC.create)
    CLASSIC.write(db, "a")
    report = db.connect()
    report.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    migration = db_outbox.start(args=("migrate",))
    builder = "SELECT pid FROM pg_stat_progress_create_index WHERE datname = %s AND phase ~ 'old snapshots'"
    pid = wait_until(lambda: db.value(builder, (db.name,)), "the build to wait")
    CLASSIC.write(db, "a")
    db.sql("SELECT pg_cancel_backend(%s)", (pid,))
    migration.wait(1)
    report.rollback()
    assert db.count("NOT indisvalid", table="pg_index") == 1

    db_outbox.run("migrate")
    assert db.count("NOT indisvalid", table="pg_index") == 0
    assert db.count("outbox_seq > 0") == 2


def test_the_waits_of_one_step_share_one_time_limit(db_outbox, db):
    """An event trigger stands in for several waits, each of which is short."""
    db.sql(f"""{CLASSIC.create}; CREATE TABLE slow AS SELECT;
        CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql AS $$
        BEGIN PERFORM pg_sleep(0.15) FROM public.slow; END $$;
        CREATE EVENT TRIGGER dawdle ON ddl_command_end EXECUTE FUNCTION dawdle()""")
    migration = db_outbox.start(args=("migrate",))
    migration.wait_log("waiting for a moment")
    assert db.count("attname = 'outbox_seq'", table="pg_attribute") == 0
    db.sql("DELETE FROM slow")
    migration.wait()


def test_autovacuum_gives_way_while_no_writer_waits(new_postgres, new_outbox):
    db = new_postgres({"autovacuum_naptime": 1, "log_lock_waits": "on"}).create_database()
    db.sql(f"""{GO.create}; ALTER TABLE outbox SET (autovacuum_vacuum_cost_delay = 100,
        autovacuum_vacuum_cost_limit = 1, autovacuum_vacuum_insert_threshold = 100)""")
    with db.connect() as conn:
        conn.execute("""INSERT INTO outbox (topic, payload, status)
                        SELECT repeat('x', 1000), '', 'sent' FROM generate_series(1, 10000)""")
    wait_until(lambda: db.count("relid = 'outbox'::regclass", table="pg_stat_progress_vacuum"), "autovacuum")
    new_outbox(db, migrate=False).run("migrate", settings=GO.settings)
    assert "still waiting for ShareUpdateExclusiveLock" in db.server.log
    assert "still waiting for AccessExclusiveLock" not in db.server.log


def test_numbering_holds_few_rows_and_none_while_it_waits(db_outbox, db):
    """The first row takes as long as a batch may, and then a gate stops the numbering at the second."""
    db.sql(f"""{GO.create}; INSERT INTO outbox (topic, payload) SELECT 'a', '' FROM generate_series(1, 5);
        CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN PERFORM pg_sleep(0.1), pg_advisory_xact_lock(NEW.id); RETURN NEW; END $$;
        CREATE TRIGGER gate BEFORE UPDATE ON outbox FOR EACH ROW EXECUTE FUNCTION gate()""")
    free = "SELECT array_agg(id ORDER BY id) FROM (SELECT id FROM outbox FOR UPDATE SKIP LOCKED) o"
    db.sql("SELECT pg_advisory_lock(2)")
    migration = db_outbox.start(GO.settings, args=("migrate",))
    wait_until(lambda: db.value(WAITING + " AND wait_event = 'advisory'"), "the gate")
    assert db.value(free) == [1, 3, 4, 5]

    relay = db.connect()
    relay.execute("UPDATE outbox SET key = 'moved' WHERE id = 4")
    db.sql("SELECT pg_advisory_unlock(2)")
    wait_until(lambda: db.value(WAITING + " AND wait_event = 'transactionid'"), "the relay's row")
    assert db.value(free) == [1, 2, 3, 5]
    db.sql(WAITING.replace("count(*)", "pg_cancel_backend(pid)"))
    migration.wait(1)

    migration = db_outbox.start(GO.settings, args=("migrate",))
    wait_until(lambda: db.value(WAITING), "migrate to wait again")
    relay.commit()
    migration.wait()
    assert db.count("outbox_seq = id", table="outbox") == 5


def test_a_name_that_the_publisher_needs_is_not_taken_from_its_owner(db_outbox, db):
    db.sql("CREATE TABLE outbox_messages_leases (tenant text)")
    assert '"outbox_messages_leases", which is taken' in db_outbox.run("migrate", expect=1).stderr
    assert db.value("SELECT to_regclass('outbox_messages')") is None


def test_an_orms_sequence_of_the_same_name_is_left_alone(db_outbox, db):
    db.sql(GO.create + "; CREATE SEQUENCE outbox_seq INCREMENT 50")
    db_outbox.run("migrate", settings=GO.settings)
    GO.write(db, "a")
    assert db.sql("SELECT outbox_seq, nextval('outbox_seq') FROM outbox") == [(1, 1)]


def test_a_role_that_does_not_own_the_table_is_told_so(db_outbox, db):
    role = unique("app")
    db.sql(f"{CLASSIC.create}; CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA public TO {role}")
    refusal = db_outbox.run("migrate", env={"OUTBOX_DATABASE_URL": db.url_with(user=role)}, expect=1)
    assert "table's owner" in refusal.stderr


@pytest.mark.parametrize("name", ["a.b.c", '"open', ".a", "x" * 64])
def test_what_is_no_tables_name_is_refused(db_outbox, name):
    assert (
        "not a table's name" in db_outbox.run("migrate", settings={"database.table": name}, expect=2).stderr
    )


@pytest.mark.parametrize(
    ("create", "code", "cause"),
    [
        ("CREATE TABLE outbox_messages (id uuid, body text)", 2, "outbox init"),
        ("CREATE TABLE outbox_messages (id uuid) PARTITION BY HASH (id)", 1, "not a plain table"),
        ("CREATE VIEW outbox_messages AS SELECT 1", 1, "not a plain table"),
        (CLASSIC.create + "; ALTER TABLE outbox_messages ADD CHECK (status < 3)", 2, 'cannot take "3"'),
    ],
    ids=["other columns", "partitioned", "view", "narrow check"],
)
def test_a_table_that_would_not_work_is_left_untouched(db_outbox, db, create, code, cause):
    db.sql(create)
    assert cause in db_outbox.run("migrate", expect=code).stderr
    assert db.count("attname = 'outbox_seq'", table="pg_attribute") == 0


REFUSED_MAPPINGS = [
    ({"key": "kye"}, 'has no column "kye"'),
    ({"id": None}, "needs columns.id"),
    ({"id": "key"}, "cannot be the id"),
    ({"payload": "id"}, "it is bigint, and must be jsonb, json, text or bytea"),
    ({"status": None, "pending": None, "processed": None}, "no done-marker"),
    ({"processed": None}, "columns.processed is not set"),
    ({"failed": "failed"}, "invalid input value for enum"),
    ({"failed": "sent"}, "listed twice"),
    ({"error_message": "topic"}, "NOT NULL"),
    ({"error_message": "key"}, 'are both "key"'),
    ({"header_columns": "tenant"}, 'has no column "tenant"'),
    ({"status": "state", "pending": "new", "processed": "ok", "failed": "bad"}, 'constraint "known" refuses'),
    ({"status": "state", "pending": "new", "processed": "ok", "failed": "failed"}, "too long"),
    ({"status": "state", "pending": "new", "processed": "ok"}, 'rows whose "state" is "odd"'),
]


def test_a_mapping_that_does_not_fit_is_refused_with_the_cause(db_outbox, db):
    db.sql(GO.create)
    db.sql("ALTER TABLE outbox ADD state varchar(3) DEFAULT 'odd' CONSTRAINT known CHECK (state <> 'bad')")
    GO.write(db, "a")
    for change, cause in REFUSED_MAPPINGS:
        settings = GO.settings | {f"columns.{name}": value for name, value in change.items()}
        assert cause in db_outbox.run("migrate", settings=settings, expect=2).stderr
    assert db.count("attname = 'outbox_seq'", table="pg_attribute") == 0
