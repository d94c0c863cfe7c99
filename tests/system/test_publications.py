"""`outbox migrate` and logical replication, with a real subscriber."""

import psycopg
import pytest

from support import Postgres, unique, wait_until
from support.debezium import TABLE_SQL
from support.tables import CLASSIC, GO


@pytest.fixture(scope="module")
def postgres():
    with Postgres({"wal_level": "logical", "wal_retrieve_retry_interval": "100ms"}) as server:
        yield server


@pytest.fixture
def new_slot(db):
    """A subscription to a database of the same server needs a slot that is made beforehand."""

    def create(name=None, plugin="pgoutput"):
        name = name or unique("slot")
        db.sql("SELECT pg_create_logical_replication_slot(%s, %s)", (name, plugin))
        return name

    return create


@pytest.fixture
def subscribe(db, postgres, new_slot, cleanup):
    def subscribe(schema, publication):
        replica = postgres.create_database()
        cleanup.callback(postgres.drop_database, replica)
        replica.sql(schema)
        db.sql(f"{schema}; CREATE PUBLICATION feed FOR {publication}")
        replica.sql(f"""CREATE SUBSCRIPTION feed CONNECTION '{db.url}' PUBLICATION feed
                        WITH (create_slot = false, copy_data = false, slot_name = {new_slot()})""")
        cleanup.callback(replica.sql, "DROP SUBSCRIPTION feed")
        wait_until(lambda: db.count("state = 'streaming'", table="pg_stat_replication"), "the subscriber")
        return replica

    return subscribe


def assert_replicates(db, replica):
    event = CLASSIC.write(db, "a")
    wait_until(lambda: replica.count("id = %s", (event,)), "the row to be replicated")


def assert_untouched(db):
    assert db.value("SELECT to_regclass('outbox_messages_schema')") is None
    assert db.count("attname = 'outbox_seq'", table="pg_attribute") == 0


def needs_postgres_15(db):
    if int(db.value("SHOW server_version_num")) < 150000:
        pytest.skip("PostgreSQL 14 has no such publication")


@pytest.mark.parametrize("publication", ["ALL TABLES", "TABLES IN SCHEMA public", "TABLE outbox_messages"])
def test_migrate_stops_before_a_subscriber_would_and_its_steps_work(
    db_outbox, new_outbox, db, subscribe, publication
):
    if "SCHEMA" in publication:
        needs_postgres_15(db)
    replica = subscribe(CLASSIC.create, publication)
    refusal = db_outbox.run("migrate", expect=1).stderr
    assert 'publication "feed"' in refusal
    assert "columns of public.outbox_messages" in refusal
    assert ("outbox_messages_pauses" in refusal) == ("TABLES" in publication)
    assert "--ignore-publications" in refusal
    with pytest.raises(psycopg.Error, match='publication "feed"'):
        db.sql(db_outbox.run("migrate", "--print").stdout)
    assert_untouched(db)
    assert_replicates(db, replica)

    new_outbox(replica)
    db_outbox.run("migrate", "--ignore-publications")
    assert_replicates(db, replica)
    db_outbox.run("migrate")


def test_a_column_list_keeps_the_added_columns_from_the_subscriber(db_outbox, db, subscribe):
    needs_postgres_15(db)
    columns = "id, event_type, topic, payload, headers, status, created_at, partition_key"
    replica = subscribe(CLASSIC.create, f"TABLE outbox_messages ({columns})")
    db_outbox.run("migrate")
    assert_replicates(db, replica)


def test_a_publication_that_the_subscriber_does_not_read_is_no_obstacle(db_outbox, db, subscribe):
    subscribe(f"{CLASSIC.create}; CREATE TABLE orders (id int)", "TABLE orders")
    db.sql("CREATE PUBLICATION unread FOR ALL TABLES")
    assert "publication unread will carry" in db_outbox.run("migrate").stderr


def test_a_subscriber_that_is_away_counts_also_for_a_new_table_and_for_tune(db_outbox, db, kafka, new_slot):
    db.sql("CREATE PUBLICATION feed FOR ALL TABLES")
    slot = new_slot()
    assert slot in db_outbox.run("migrate", expect=1).stderr
    assert_untouched(db)
    db.sql(db_outbox.run("migrate", "--print", "--ignore-publications").stdout)
    refusal = db_outbox.run("tune", settings={"kafka.brokers": kafka.brokers}, expect=1).stderr
    assert "tune makes a scratch table" in refusal


@pytest.mark.parametrize("change", ["upgrade", "mapping"])
def test_a_later_migration_that_adds_a_column_stops_too(db_outbox, db, new_slot, change):
    db.sql(f"{GO.create}; ALTER TABLE outbox ADD tries integer")
    db_outbox.settings |= GO.settings | {"columns.retry_count": "tries"}
    db_outbox.run("migrate")
    db.sql("CREATE PUBLICATION feed FOR ALL TABLES")
    new_slot()
    db_outbox.run("migrate", "--partitions", 3)
    if change == "upgrade":
        db.sql("UPDATE outbox_schema SET version = 3; ALTER TABLE outbox_schema DROP compatible")
    else:
        db_outbox.settings["columns.retry_count"] = None
    assert "columns of public.outbox" in db_outbox.run("migrate", expect=1).stderr


@pytest.mark.parametrize(
    ("publication", "slot", "plugin"),
    [
        ("dbz_publication", "orders", "pgoutput"),
        ("everything", "debezium", "pgoutput"),
        ("everything", "orders", "test_decoding"),
    ],
)
def test_debezium_and_other_readers_that_take_any_table_only_get_a_warning(
    db_outbox, db, new_slot, publication, slot, plugin
):
    db.sql(f"{TABLE_SQL}; CREATE PUBLICATION {publication} FOR ALL TABLES")
    new_slot(slot, plugin)
    migrated = db_outbox.run("migrate", settings={"database.copy_from": "outbox"})
    assert f"publication {publication} will carry the new tables" in migrated.stderr


@pytest.mark.parametrize(
    ("publication", "cause"),
    [
        (
            "outbox_messages; ALTER TABLE outbox_messages REPLICA IDENTITY NOTHING",
            "does not have a replica identity",
        ),
        ("outbox_messages (topic)", "Column list used by the publication does not cover"),
        ("outbox_messages WHERE (topic = 'a')", "Column used in the publication WHERE expression"),
    ],
    ids=["no identity", "column list", "row filter"],
)
def test_a_publication_that_would_refuse_the_marks_stops_migrate(db_outbox, db, publication, cause):
    if "(" in publication:
        needs_postgres_15(db)
    db.sql(f"{CLASSIC.create}; CREATE PUBLICATION feed FOR TABLE {publication}")
    assert cause in db_outbox.run("migrate", expect=1).stderr
    assert_untouched(db)
    db.sql("ALTER PUBLICATION feed SET (publish = 'insert')")
    db_outbox.run("migrate")
