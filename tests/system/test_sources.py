"""Several sources, and what applications and administrators do to them."""

import json
import subprocess
import threading
import uuid

import psycopg
import pytest

from support import unique, wait_until
from support.debezium import TABLE_SQL

PARTITIONED = """
    CREATE TABLE orders (id uuid NOT NULL DEFAULT gen_random_uuid(), aggregatetype text, aggregateid text,
                         type text, payload jsonb, state int NOT NULL DEFAULT 0) PARTITION BY LIST (state);
    CREATE TABLE orders_new PARTITION OF orders FOR VALUES IN (0);
    CREATE TABLE orders_done (state int NOT NULL, payload jsonb, type text, aggregateid text,
                              aggregatetype text, id uuid NOT NULL);
    ALTER TABLE orders ATTACH PARTITION orders_done FOR VALUES IN (1)"""
TRIGGERS = "SELECT count(*) FROM pg_trigger WHERE tgrelid = %s::regclass"


def create(db, *tables):
    for table in tables:
        db.sql(TABLE_SQL.replace("outbox", table))


def migrate(outbox, sources, **columns):
    settings = {f"columns.{name}": value for name, value in columns.items()}
    return outbox.run("migrate", settings={"database.copy_from": sources} | settings)


def insert(table, n, columns="id, aggregatetype, aggregateid, type, payload", id="gen_random_uuid()"):
    return f"INSERT INTO {table} ({columns}) VALUES ({id}, 'Order', 'k', 'Made', '{n}')"


def events(*numbers):
    return [("Made", "outbox.event.Order", "k", n) for n in numbers]


def take(db, columns="event_type, topic, message_key, payload"):
    """Removes the copies and returns them, in order."""
    return db.sql(f"""WITH taken AS (DELETE FROM outbox_messages RETURNING *)
                      SELECT {columns} FROM taken ORDER BY outbox_seq""")


def new_role(db, grants):
    role = unique("role")
    db.sql(f"CREATE ROLE {role} LOGIN; {grants.format(role)}")
    return role


@pytest.fixture
def relay(new_outbox, db, kafka):
    """Its own settings name no source."""
    return new_outbox(db, kafka, migrate=False)


@pytest.mark.parametrize("migrations", [["orders", "users"], ["orders, users"], ["users", "orders, users"]])
def test_every_source_that_was_migrated_is_copied(relay, db, kafka, migrations):
    topic = kafka.topic()
    create(db, "orders", "users")
    for sources in migrations:
        migrate(relay, sources, topic="aggregatetype")
    for n, table in enumerate(["orders", "users", "orders"]):
        db.sql(insert(table, n).replace("Order", topic))
    relay.drain({"database.copy_from": "orders, users"})
    assert [m.json() for m in kafka.read(topic)] == [0, 1, 2]


def test_scripts_printed_for_different_columns_add_up(db_outbox, db):
    create(db, "orders")
    db.sql("CREATE TABLE users (id uuid, aggregatetype text, who text, type text, body jsonb)")
    users = {"database.copy_from": "users", "columns.key": "who", "columns.payload": "body"}
    scripts = [
        db_outbox.run("migrate", "--print", settings=settings).stdout
        for settings in [{"database.copy_from": "orders"}, users]
    ]
    for script in scripts * 2:
        db.sql(script)
    db.sql(f"{insert('orders', 1)}; {insert('users', 2, 'id, aggregatetype, who, type, body')}")
    assert take(db) == events(1, 2)


def test_a_source_that_was_never_migrated_fails_the_check(relay, db):
    create(db, "orders", "users")
    migrate(relay, "orders")
    report = relay.run("check", settings={"database.copy_from": "orders, users"}, expect=1).stdout
    assert "no trigger copies the rows of users" in report


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("DROP TRIGGER outbox_messages_copy ON orders", "one is gone"),
        ("DROP TRIGGER outbox_messages_copy_update ON orders", "one is gone"),
        ("ALTER TABLE orders DISABLE TRIGGER ALL", "disabled"),
        ("ALTER TABLE orders_new DISABLE TRIGGER outbox_messages_copy", "on the partition orders_new"),
        ("ALTER TABLE orders ENABLE REPLICA TRIGGER outbox_messages_copy", "only on a replica"),
        (
            "ALTER TRIGGER outbox_messages_copy ON orders RENAME TO t; ALTER TABLE orders DISABLE TRIGGER t",
            "disabled",
        ),
        ("DROP TABLE orders; CREATE TABLE orders (LIKE users)", "one is gone"),
        ("ALTER TABLE orders RENAME TO old; CREATE TABLE orders (LIKE users)", 'renamed to "public.old"'),
    ],
)
def test_a_source_that_is_not_copied_is_reported_and_mended(relay, db, damage, cause):
    db.sql(PARTITIONED)
    create(db, "users")
    migrate(relay, "orders, users")
    db.sql(damage)
    assert cause in relay.run("check", expect=1).stdout
    assert cause in relay.run("status", settings={"database.copy_from": "orders"}).stdout
    relay.run("list", settings={"database.copy_from": "orders"})

    migrate(relay, "users")
    assert "public.orders" not in relay.run("check").stdout
    db.sql(insert("orders", 1))
    assert take(db) == events(1)


def test_a_running_instance_notices_a_source_that_it_was_not_told_of(relay, db, kafka):
    topic = kafka.topic()
    db.sql("CREATE SCHEMA private")
    create(db, "private.orders", "users")
    migrate(relay, "private.orders, users", topic="aggregatetype")
    role = new_role(db, "GRANT ALL ON ALL TABLES IN SCHEMA public TO {0}")
    db.sql(f"GRANT ALL ON SEQUENCE outbox_messages_seq TO {role}")
    env = {"OUTBOX_DATABASE_URL": db.url_with(user=role)}
    relay.run("check", settings={"database.copy_from": "orders"}, env=env)
    instance = relay.start({"database.copy_from": "users"}, env=env)
    db.sql(insert("users", 1).replace("Order", topic))
    kafka.wait_for(topic, 1)

    db.sql("DROP FUNCTION outbox_messages_copy CASCADE")
    instance.wait_log("no trigger copies the rows of .*private.orders")
    db.sql(insert("users", 2).replace("Order", topic))
    kafka.wait_for(topic, 2)
    migrate(relay, "private.orders")
    relay.run("check")


def test_a_table_that_was_renamed_away_stays_a_source(relay, db):
    create(db, "orders")
    migrate(relay, "orders")
    db.sql("ALTER TABLE orders RENAME TO old; CREATE TABLE orders (LIKE old)")
    migrate(relay, "orders")
    db.sql(f"{insert('old', 1)}; {insert('orders', 2)}")
    assert take(db) == events(1, 2)

    db.sql("DROP TABLE old")
    assert "outbox uninstall --copy-from 'public.old'" in relay.run("check", expect=1).stdout
    relay.run("uninstall", "--copy-from", "public.old")
    relay.run("check")
    db.sql(insert("orders", 3))
    assert take(db) == events(3)


def test_the_sources_survive_a_dump_and_a_restore(relay, new_outbox, postgres, cleanup, db, kafka):
    db.sql(PARTITIONED)
    db.sql("CREATE TABLE users (spare int, LIKE orders); ALTER TABLE users DROP COLUMN spare")
    migrate(relay, "orders, users")
    db.sql("ALTER TABLE users RENAME type TO kind")
    copy = postgres.create_database()
    cleanup.callback(postgres.drop_database, copy)
    dump = subprocess.check_output([postgres.tool("pg_dump"), db.url])
    restore = [postgres.tool("psql"), "-X", "-v", "ON_ERROR_STOP=1", copy.url]
    subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)

    copy.sql(f"{insert('orders', 1)}; UPDATE orders SET state = 1")
    copy.sql(
        insert("users", 2, "id, aggregatetype, aggregateid, kind, payload, state").replace("')", "', 0)")
    )
    assert take(copy) == events(1, 2)
    restored = new_outbox(copy, kafka, migrate=False)
    restored.run("check")
    copy.sql("DROP TRIGGER outbox_messages_copy ON users")
    assert '"public.users"' in restored.run("check", expect=1).stdout


def test_a_migrate_with_nothing_to_do_locks_no_source(db_outbox, db):
    db.sql(PARTITIONED)
    create(db, "users")
    migrate(db_outbox, "orders, users")
    holder = db.connect()
    holder.execute("LOCK TABLE orders, users IN EXCLUSIVE MODE")
    assert "waiting" not in migrate(db_outbox, "orders, users").stderr
    assert "waiting" not in migrate(db_outbox, "users").stderr


def test_no_insert_is_lost_while_a_source_is_migrated_again(db_outbox, db):
    create(db, "orders")
    migrate(db_outbox, "orders")
    done, conn = threading.Event(), db.connect(autocommit=True)

    def write():
        while not done.wait(0.001):
            conn.execute(insert("orders", 1))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        wait_until(db.count, "the first copy")
        for key in ["aggregateid", "id", "aggregateid"]:
            migrate(db_outbox, "orders", key=key)
    finally:
        done.set()
        writer.join()
    assert db.sql("SELECT id FROM orders ORDER BY 1") == db.sql("SELECT id FROM outbox_messages ORDER BY 1")


@pytest.mark.parametrize("purged", [False, True])
def test_a_row_that_moves_between_partitions_is_one_event(db_outbox, db, purged):
    db.sql(PARTITIONED)
    migrate(db_outbox, "orders")
    conn = db.connect(autocommit=True)
    conn.execute(f"SET ROLE {new_role(db, 'GRANT ALL ON orders TO {}')}")
    conn.execute("; ".join(insert("orders", n) for n in range(3)))
    first = take(db) if purged else []
    conn.execute("UPDATE orders SET state = 1")
    conn.execute("UPDATE orders SET state = (payload = '1')::int, id = gen_random_uuid()")
    conn.execute(f"{insert('orders', 3)}; UPDATE orders SET state = 1 - state; {insert('orders', 4)}")
    assert first + take(db) == events(0, 1, 2, 3, 4)


SAME = f"'{uuid.UUID(int=1)}'"
AGAIN = insert("orders", 2, id=SAME)


@pytest.mark.parametrize(
    "statements",
    [
        f"DELETE FROM orders; {AGAIN}",
        f"UPDATE orders SET state = 1; {AGAIN}",
        f"UPDATE orders SET type = 'Other'; WITH gone AS (DELETE FROM orders) {AGAIN}",
        "WITH gone AS (DELETE FROM orders RETURNING *) INSERT INTO orders"
        " SELECT id, aggregatetype, aggregateid, type, '2' FROM gone",
        "WITH moved AS (UPDATE orders SET state = 1 RETURNING *) INSERT INTO orders"
        " SELECT id, aggregatetype, aggregateid, type, '2' FROM moved",
        f"SAVEPOINT s; UPDATE orders SET state = 1; ROLLBACK TO s; {AGAIN}",
        "CREATE TRIGGER z BEFORE UPDATE ON orders FOR EACH ROW"
        " EXECUTE FUNCTION suppress_redundant_updates_trigger();"
        f" UPDATE orders SET state = 0; DELETE FROM orders; {AGAIN}",
    ],
)
def test_an_id_that_is_used_again_in_a_partitioned_source_is_sent(db_outbox, db, statements):
    db.sql(PARTITIONED)
    migrate(db_outbox, "orders")
    db.sql(insert("orders", 1, id=SAME))
    db.sql(f"BEGIN; {statements}; COMMIT")
    assert take(db) == events(1, 2)


def test_an_event_that_a_trigger_adds_during_a_move_is_sent(db_outbox, db):
    db.sql(PARTITIONED)
    migrate(db_outbox, "orders")
    db.sql(f"""{insert("orders", 1, id=SAME)};
               CREATE FUNCTION add() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {AGAIN}; RETURN NEW; END$$;
               CREATE TRIGGER add BEFORE INSERT ON orders_done FOR EACH ROW EXECUTE FUNCTION add()""")
    db.sql("UPDATE orders SET state = 1")
    assert take(db) == events(1, 2)


@pytest.mark.parametrize(
    "table", [PARTITIONED, TABLE_SQL.replace("outbox", "orders")], ids=["parts", "plain"]
)
def test_inserts_go_on_when_a_sources_columns_are_renamed(relay, db, table):
    db.sql(table)
    migrate(relay, "orders")
    db.sql(insert("orders", 1))
    older = db.connect()
    older.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    renames = {"id": "event", "aggregateid": '"Key $1"', "payload": "body"}
    db.sql("; ".join(f"ALTER TABLE orders RENAME {old} TO {new}" for old, new in renames.items()))
    columns = 'event, aggregatetype, "Key $1", type, body'
    db.sql(insert("orders", 2, columns))
    older.execute(insert("orders", 3, columns))
    older.commit()
    migrate(relay, "orders")
    db.sql(insert("orders", 4, columns))
    assert db.count("id IN (SELECT event FROM orders)") == 4
    assert take(db) == events(1, 2, 3, 4)
    assert "was renamed" in relay.run("check").stdout

    migrate(relay, "orders", id="event", key='"Key $1"', payload="body")
    assert "was renamed" not in relay.run("check").stdout
    db.sql(insert("orders", 5, columns))
    assert take(db) == events(5)


def test_a_column_that_takes_the_place_of_another_is_the_one_copied(db_outbox, db):
    create(db, "orders")
    migrate(db_outbox, "orders")
    db.sql(insert("orders", 1))
    db.sql("ALTER TABLE orders RENAME payload TO old; ALTER TABLE orders ADD payload jsonb")
    db.sql(insert("orders", 2))
    migrate(db_outbox, "orders")
    db.sql(f"ALTER TABLE orders DROP old; {insert('orders', 3)}")
    assert take(db) == events(1, 2, 3)


def test_inserts_go_on_when_a_source_is_renamed_or_other_columns_change(relay, db):
    create(db, "orders")
    db.sql("ALTER TABLE orders ADD spare int; CREATE SCHEMA shop")
    migrate(relay, "orders")
    db.sql("ALTER TABLE orders ALTER spare TYPE text; ALTER TABLE orders DROP spare")
    db.sql(
        f"ALTER TABLE orders RENAME TO sales; ALTER TABLE sales SET SCHEMA shop; {insert('shop.sales', 1)}"
    )
    assert take(db) == events(1)
    for name in ["orders", "shop.sales"]:
        assert 'now called "shop.sales"' in relay.run("check", settings={"database.copy_from": name}).stdout
    migrate(relay, "shop.sales")
    assert "now called" not in relay.run("check").stdout
    db.sql(insert("shop.sales", 2))
    assert take(db) == events(2)


@pytest.mark.parametrize("change", ["DROP aggregateid", "ALTER payload TYPE text"])
def test_a_copied_column_cannot_be_dropped_or_retyped(db_outbox, db, change):
    create(db, "orders")
    migrate(db_outbox, "orders")
    with pytest.raises(psycopg.Error, match="outbox_messages_copy_columns"):
        db.sql(f"ALTER TABLE orders {change}")
    db.sql(insert("orders", 1))
    assert take(db) == events(1)


def test_a_column_is_retyped_between_the_two_scripts(relay, db):
    create(db, "orders")
    migrate(relay, "orders")
    remove = relay.run("uninstall", "--copy-from", "orders", "--print").stdout
    add = relay.run("migrate", "--print", settings={"database.copy_from": "orders"}).stdout
    db.sql(insert("orders", 1))
    db.sql(f"BEGIN; {remove} ALTER TABLE orders ALTER aggregateid TYPE text; {add} COMMIT")
    db.sql(insert("orders", 2))
    assert take(db) == events(1, 2)
    relay.run("check")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("ALTER TABLE orders DROP type CASCADE", "one is gone or has another type"),
        ("ALTER TABLE orders RENAME payload TO old; ALTER TABLE orders ADD payload bytea", "another type"),
        ("ALTER FUNCTION outbox_messages_copy OWNER TO pg_monitor", "may not write the copy"),
    ],
)
def test_the_check_fails_while_inserts_do(relay, db, damage, cause):
    create(db, "orders")
    migrate(relay, "orders")
    db.sql(f"ALTER TABLE orders ALTER type SET DEFAULT ''; {damage}")
    with pytest.raises(psycopg.Error):
        db.sql(insert("orders", 1, "id, aggregatetype, aggregateid, payload").replace("'Made', ", ""))
    assert cause in relay.run("check", expect=1).stdout


def test_only_its_owner_may_run_a_sources_function(db_outbox, db):
    create(db, "orders", "users")
    role = new_role(db, "ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO {}")
    migrate(db_outbox, "orders, users")
    query = "SELECT has_function_privilege(%s, oid, 'EXECUTE') FROM pg_proc WHERE proname ~ 'messages_copy'"
    assert db.sql(query, (role,)) == [(False,), (False,)]


def test_the_owner_of_a_source_can_add_a_partition(db_outbox, db):
    db.sql(PARTITIONED)
    role = new_role(db, "GRANT CREATE ON SCHEMA public TO {0}; ALTER TABLE orders OWNER TO {0}")
    migrate(db_outbox, "orders")
    db.sql(f"SET ROLE {role}; CREATE TABLE orders_more PARTITION OF orders FOR VALUES IN (2); RESET ROLE")
    db.sql(f"{insert('orders', 1)}; UPDATE orders SET state = 2")
    assert take(db) == events(1)


def test_a_partition_of_a_source_is_not_copied_twice(db_outbox, db):
    db.sql(PARTITIONED)
    refusal = db_outbox.run("migrate", settings={"database.copy_from": "orders, orders_new"}, expect=1)
    assert "copied already" in refusal.stderr


@pytest.mark.parametrize("document", ["jsonb", "json", "text"])
def test_members_lists_and_header_arrays_are_copied(relay, db, kafka, document):
    topic = kafka.topic()
    db.sql(f"""CREATE TABLE orders (n int, at timestamptz, body {document}, tags jsonb, state int)
               PARTITION BY LIST (state);
               CREATE TABLE orders_0 PARTITION OF orders FOR VALUES IN (0);
               CREATE TABLE orders_1 PARTITION OF orders DEFAULT""")
    columns = {"id": "n, at", "topic": "body->to", "key": "body->order->id", "payload": "body->order"}
    migrate(relay, "orders", **columns, headers="tags", header_columns="body->tenant:tenant")
    body = json.dumps({"to": topic, "tenant": "t", "order": {"id": 7}})
    add = "INSERT INTO orders VALUES (%s, '2024-03-01Z', %s, %s, 0)"
    db.sql(add, (1, body, '[{"key": "a", "value": "b"}]'))
    db.sql(
        "UPDATE orders SET state = 1; ALTER TABLE orders RENAME body TO b; ALTER TABLE orders RENAME n TO m"
    )
    migrate(relay, "orders", **columns, headers="tags", header_columns="body->tenant:tenant")
    db.sql(add, (2, body, '{"a": "b"}'))
    db.sql("UPDATE orders SET state = 1 - state")
    relay.drain()
    assert [(m.id, m.key, m.json(), m.headers["a"], m.headers["tenant"]) for m in kafka.read(topic)] == [
        (f"{n}:2024-03-01 00:00:00+00", b"7", {"id": 7}, "b", "t") for n in (1, 2)
    ]


def test_byte_keys_and_parallel_header_arrays_are_copied(relay, db, kafka):
    topic = kafka.topic()
    db.sql("CREATE TABLE orders (id int, topic text, key bytea, payload text, names text[], texts text[])")
    migrate(relay, "orders", topic="topic", key="key", key_format="bytes", headers="names, texts")
    db.sql("INSERT INTO orders VALUES (1, %s, %s, 'hello', '{a}', '{b}')", (topic, b"\x00\xff"))
    relay.drain({"database.copy_from": "orders", "columns.key_format": "bytes"})
    assert [(m.key, m.value, m.headers["a"]) for m in kafka.read(topic)] == [(b"\x00\xff", b"hello", "b")]


def test_an_upgrade_records_and_renews_the_source_without_being_told_of_it(new_release, relay, db):
    db.sql(PARTITIONED)
    db.sql('ALTER TABLE orders RENAME aggregateid TO "Key $1"')
    migrate(new_release(db, migrate=False), "orders", key='"Key $1"')
    db.sql("ALTER TABLE orders ENABLE ALWAYS TRIGGER outbox_messages_copy")
    relay.run("migrate")
    db.sql(f'ALTER TABLE orders RENAME "Key $1" TO aggregateid; {insert("orders", 1)}')
    db.sql("UPDATE orders SET state = 1")
    assert db.count("tgname = 'outbox_messages_copy' AND tgenabled = 'A'", table="pg_trigger") == 3
    assert take(db) == events(1)
    db.sql("DROP FUNCTION outbox_messages_copy CASCADE")
    assert '"public.orders"' in relay.run("check", expect=1).stdout


def test_an_upgrade_reports_a_source_whose_inserts_fail(new_release, relay, db):
    create(db, "orders")
    migrate(new_release(db, migrate=False), "orders")
    db.sql("ALTER TABLE orders RENAME type TO kind")
    relay.run("migrate")
    assert "one is gone or has another type" in relay.run("check", expect=1).stdout
    migrate(relay, "orders", event_type="kind")
    db.sql(insert("orders", 1, "id, aggregatetype, aggregateid, kind, payload"))
    assert take(db) == events(1)


@pytest.mark.parametrize("how", ["command", "script", "dropped"])
def test_uninstall_removes_one_source(relay, db, how):
    db.sql(PARTITIONED)
    create(db, "users")
    migrate(relay, "orders, users")
    db.sql(insert("orders", 1))
    if how == "dropped":
        db.sql("DROP TABLE orders; CREATE TABLE other ()")
    settings = {"database.copy_from": "orders, users", "columns.key": "aggregateid"}
    flags = ["--print"] if how == "script" else []
    script = relay.run("uninstall", "--copy-from", "orders", *flags, settings=settings).stdout
    if how == "script":
        assert db.value(TRIGGERS, ("orders",)) > 0
        db.sql(script * 2)
    if how != "dropped":
        assert db.value(TRIGGERS, ("orders_new",)) == 0
        db.sql(insert("orders", 2))
    migrate(relay, "users")
    db.sql(insert("users", 3))
    assert take(db) == events(1, 3)
    relay.run("check")
    assert "orders is not a source" in relay.run("uninstall", "--copy-from", "orders", expect=1).stderr


def test_uninstall_lets_writers_pass_while_it_waits(db_outbox, db):
    create(db, "orders")
    migrate(db_outbox, "orders")
    holder = db.connect()
    holder.execute("SELECT FROM orders")
    uninstall = db_outbox.start(args=["uninstall", "--copy-from", "orders"])
    uninstall.wait_log("waiting for a moment")
    db.sql(f"SET lock_timeout = '20s'; {insert('orders', 1)}")
    holder.rollback()
    uninstall.wait()
    assert take(db) == events(1)
    assert db.value(TRIGGERS, ("orders",)) == 0
