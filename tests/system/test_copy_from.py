"""Debezium's table, through the trigger that copies its inserts."""

import uuid

import pytest

from support import unique
from support.debezium import TABLE_SQL, Debezium

COPY = {"database.copy_from": "outbox", "kafka.default_format": "debezium"}
INSERT = "INSERT INTO outbox (id, aggregatetype, aggregateid, type, payload) VALUES (%s, %s, %s, 'Made', %s)"
PAYLOADS = [
    '{"b": 1.10, "a": 123456789012345678901234567890}',
    '{"text": "é 😀 \\" \\n"}',
    '"a string"',
    "[ ]",
    "null",
    None,
]


@pytest.fixture
def aggregate():
    return unique("Order")


@pytest.fixture
def topic(kafka, aggregate):
    return kafka.topic(f"outbox.event.{aggregate}", partitions=7)


def migrated(new_outbox, db, kafka, settings=COPY):
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings |= settings
    outbox.run("migrate")
    return outbox


def write_as_an_application(db, aggregate, table):
    """Returns how many events it committed."""
    role, conn, committed = unique("app"), db.connect(), 0
    db.sql(f"CREATE ROLE {role}; GRANT INSERT, SELECT, DELETE ON {table} TO {role}")
    conn.execute(f"SET ROLE {role}")
    conn.commit()
    for n in range(150):
        event, key = uuid.uuid4(), ["", "ключ", f"order-{n % 20}"][n % 3]
        conn.execute(INSERT.replace("outbox", table), (event, aggregate, key, PAYLOADS[n % 7 % 6]))
        if n % 2:
            assert conn.execute(f"DELETE FROM {table} WHERE id = %s", (event,)).rowcount == 1
        conn.rollback() if n % 11 == 0 else conn.commit()
        committed += n % 11 != 0
    return committed


def by_stream(messages):
    """Partition, key, headers and value, in each stream's order."""
    return [(m.partition, m.key, m.headers, m.value) for m in sorted(messages, key=lambda m: m.key)]


def test_the_records_are_debeziums(new_postgres, new_outbox, kafka):
    db = new_postgres({"wal_level": "logical"}).create_database()
    with Debezium(kafka) as worker:
        for table, kind in [("outbox", "jsonb"), ("outbox_text", "varchar(8000)")]:
            aggregate = unique("Order")
            topic = kafka.topic(f"outbox.event.{aggregate}", partitions=7)
            db.sql(TABLE_SQL.replace("outbox", table).replace("jsonb", kind))
            settings = {
                "database.copy_from": table,
                "database.table": f"{table}_copied",
                "columns.header_columns": "type:eventType",
            }
            outbox = migrated(new_outbox, db, kafka, COPY | settings)
            with worker.connector(db, f"public.{table}") as connector:
                count = write_as_an_application(db, aggregate, table)
                connector.start(
                    {
                        "extended.headers.enabled": "false",
                        "transforms.outbox.table.fields.additional.placement": "type:header:eventType",
                    }
                )
                theirs = kafka.wait_for(topic, count)
            outbox.drain()

            seen = {(m.partition, m.offset) for m in theirs}
            ours = [m for m in kafka.read(topic) if (m.partition, m.offset) not in seen]
            assert len(ours) == count
            assert by_stream(ours) == by_stream(theirs)


def test_rows_from_before_the_migration_are_left_to_debezium(new_outbox, db, kafka, aggregate, topic):
    db.sql(TABLE_SQL)
    db.sql(INSERT, (uuid.uuid4(), aggregate, "k", '"before"'))
    outbox = migrated(new_outbox, db, kafka)
    db.sql(outbox.run("migrate", "--print").stdout)
    outbox.run("migrate")
    db.sql(INSERT, (event := str(uuid.uuid4()), aggregate, "k", '"after"'))
    outbox.drain()
    assert [(m.value, m.headers) for m in kafka.read(topic)] == [(b'"after"', {"id": event})]
    assert topic in outbox.run("trace", event).stdout

    db.sql("DROP FUNCTION outbox_messages_copy CASCADE")
    db.sql(INSERT, (uuid.uuid4(), aggregate, "k", '"back"'))
    assert db.count() == 1
    assert "no trigger copies" in outbox.drain(expect=1).stderr


def test_an_id_that_is_used_again_fails_no_insert_and_loses_no_event(new_outbox, db, kafka, aggregate, topic):
    db.sql(TABLE_SQL)
    outbox = migrated(new_outbox, db, kafka)
    event = str(uuid.uuid4())
    for payload in "12":
        db.sql(INSERT, (event, aggregate, "k", payload))
        db.sql("DELETE FROM outbox")
    outbox.drain()
    assert [(m.value, m.id == event) for m in kafka.read(topic)] == [(b"1", True), (b"2", False)]


def test_a_partitioned_table_with_other_names_is_copied_too(new_outbox, db, kafka):
    topic = kafka.topic()
    db.sql("""CREATE TABLE outbox (n bigserial PRIMARY KEY, topic text, key int, body bytea,
                                   created_at timestamp)
              PARTITION BY RANGE (n); CREATE TABLE outbox_1 PARTITION OF outbox DEFAULT""")
    outbox = new_outbox(db, kafka, migrate=False)
    config = outbox.run("init").stdout
    outbox.run("migrate", config=config)
    db.sql("SET TimeZone = 'Asia/Tokyo'")
    db.sql("INSERT INTO outbox VALUES (41, %s, 7, %s, '2024-03-01 12:00')", (topic, b"\x00\xff"))
    outbox.drain(config=config)
    [message] = kafka.read(topic)
    assert (message.id, message.key, message.value) == ("41", b"7", b"\x00\xff")
    assert message.headers["created_at"].startswith("2024-03-01T12:00:00")


@pytest.mark.parametrize(
    ("settings", "code", "cause"),
    [
        ({"database.copy_from": "outbx"}, 1, '"public.outbx" does not exist'),
        ({"database.copy_from": "outbox_messages"}, 2, "are both"),
        ({"columns.id": "aggregateid"}, 2, "cannot hold the rows"),
        ({"columns.status": "type", "columns.event_type": "aggregatetype"}, 2, "only read"),
    ],
)
def test_a_copy_that_cannot_work_is_refused(db_outbox, db, settings, code, cause):
    db.sql(TABLE_SQL)
    db_outbox.run("migrate")
    assert cause in db_outbox.run("migrate", settings=COPY | settings, expect=code).stderr
    assert db.count("tgrelid = 'outbox'::regclass", table="pg_trigger") == 0
