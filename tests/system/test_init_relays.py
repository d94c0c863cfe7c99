"""The tables of other relays, from `outbox init` through `migrate` to their messages."""

import json
import uuid

import pytest

from support.proposal import answered, group, questions, suggestions


@pytest.fixture
def outbox(new_outbox, db, kafka):
    return new_outbox(db, kafka, migrate=False)


def publish(outbox, config, settings=None):
    outbox.run("migrate", config=config)
    outbox.drain(settings, config=config)


def test_goharvest(outbox, db, kafka):
    topic = kafka.topic()
    db.sql("""CREATE TABLE outbox (id bigserial PRIMARY KEY, create_time timestamptz NOT NULL,
        kafka_topic varchar(249) NOT NULL, kafka_key varchar(100) NOT NULL, kafka_value varchar(10000),
        kafka_header_keys text[] NOT NULL, kafka_header_values text[] NOT NULL, leader_id uuid)""")
    db.sql(
        """INSERT INTO outbox
           VALUES (DEFAULT, now(), %(t)s, 'k', 'one', '{app,zone}', '{shop,eu}', gen_random_uuid()),
                  (DEFAULT, now(), %(t)s, 'k', NULL, '{}', '{}', NULL)""",
        {"t": topic},
    )
    publish(outbox, outbox.run("init").stdout)
    first, second = kafka.read(topic)
    assert (first.key, first.value, second.key, second.value) == (b"k", b"one", b"k", None)
    assert first.headers.items() >= {"app": "shop", "zone": "eu"}.items()
    assert db.count(table="outbox") == 0


MODULITH = """CREATE TABLE event_publication (id uuid PRIMARY KEY, listener_id text NOT NULL,
    event_type text NOT NULL, serialized_event text NOT NULL, publication_date timestamptz NOT NULL,
    completion_date timestamptz)"""
MODULITH_STATUS = """ALTER TABLE event_publication ADD status text, ADD completion_attempts int,
    ADD last_resubmission_date timestamptz"""


def test_spring_modulith_without_a_status(outbox, db, kafka):
    topic = kafka.topic()
    db.sql(f"{MODULITH}; CREATE TABLE event_publication_archive (LIKE event_publication)")
    db.sql(
        """INSERT INTO event_publication VALUES (gen_random_uuid(), 'kafka', %(t)s, 'old', now(), now()),
                                                (gen_random_uuid(), 'kafka', %(t)s, 'new', now(), NULL)""",
        {"t": topic},
    )
    config = outbox.run("init", expect=1).stdout
    assert group(config, "database") == {"table": "public.event_publication"}
    assert group(config, "columns")["created_at"] == "publication_date"
    about_the_column, about_the_listeners = questions(config)
    assert "listener_id" in about_the_column
    assert "database.copy_from" in about_the_listeners
    publish(outbox, answered(config))
    assert [message.value for message in kafka.read(topic)] == [b"new"]
    assert db.count("completion_date IS NULL", table="event_publication") == 0


def test_spring_modulith_is_copied_if_its_listeners_go_on_running(outbox, db, kafka):
    topic = kafka.topic()
    db.sql(MODULITH)
    proposed = group(outbox.run("init", expect=1).stdout, "columns")
    kept = {f"columns.{name}": proposed[name] for name in ("id", "event_type", "payload", "created_at")}
    outbox.settings |= {"database.copy_from": "event_publication", **kept}
    outbox.run("migrate")
    db.sql(
        """INSERT INTO event_publication VALUES (gen_random_uuid(), 'kafka', %s, 'new', now(), NULL)""",
        (topic,),
    )
    db.sql("UPDATE event_publication SET completion_date = now()")
    outbox.drain()
    assert [message.value for message in kafka.read(topic)] == [b"new"]


@pytest.mark.parametrize("is_empty", [False, True], ids=["with rows", "empty"])
def test_spring_modulith_with_a_status(outbox, db, kafka, is_empty):
    topic = kafka.topic()
    db.sql(f"{MODULITH}; {MODULITH_STATUS}")
    early = outbox.run("init", expect=1).stdout
    db.sql(
        """INSERT INTO event_publication
           SELECT gen_random_uuid(), 'kafka', %s, s, now(), CASE s WHEN 'COMPLETED' THEN now() END, s, 1
           FROM unnest('{PUBLISHED,PROCESSING,RESUBMITTED,COMPLETED,FAILED}'::text[]) s""",
        (topic,),
    )
    config = early if is_empty else outbox.run("init", expect=1).stdout
    assert suggestions(config) == {"pending": "PUBLISHED, PROCESSING, RESUBMITTED"}
    publish(outbox, answered(config))
    assert sorted(message.value for message in kafka.read(topic)) == [
        b"PROCESSING",
        b"PUBLISHED",
        b"RESUBMITTED",
    ]
    assert db.count("status = 'COMPLETED' AND completion_date IS NOT NULL", table="event_publication") == 4


def test_namastack(outbox, db, kafka):
    topic = kafka.topic()
    db.sql("""CREATE TABLE outbox_record (id varchar(255) PRIMARY KEY, status varchar(20) NOT NULL,
        record_key varchar(255) NOT NULL, record_type varchar(255) NOT NULL, payload text NOT NULL,
        context text, created_at timestamptz NOT NULL, completed_at timestamptz, failure_count int NOT NULL,
        failure_reason varchar(1000), next_retry_at timestamptz NOT NULL, partition_no int NOT NULL,
        handler_id varchar(1000) NOT NULL);
        CREATE TABLE outbox_instance (instance_id varchar(255) PRIMARY KEY, status varchar(50) NOT NULL);
        CREATE TABLE outbox_partition (partition_number int PRIMARY KEY, instance_id varchar(255))""")
    config = outbox.run("init", expect=1).stdout
    [question] = questions(config)
    assert "handler_id" in question
    db.sql(
        """INSERT INTO outbox_record
           SELECT s, s, 'order-7', %s, s, NULL, now(), CASE s WHEN 'COMPLETED' THEN now() END,
                  0, NULL, now(), 3, 'h'
           FROM unnest('{NEW,COMPLETED,FAILED}'::text[]) s""",
        (topic,),
    )
    publish(outbox, answered(config))
    assert [(message.key, message.value) for message in kafka.read(topic)] == [(b"order-7", b"NEW")]
    assert db.count("status = 'COMPLETED'", table="outbox_record") == 2


def test_watermill(outbox, db, kafka):
    topic, message_uuid = kafka.topic(), str(uuid.uuid4())
    db.sql("""CREATE TABLE watermill_orders ("offset" bigserial, uuid varchar(36) NOT NULL,
        created_at timestamp NOT NULL DEFAULT current_timestamp, payload json, metadata json,
        transaction_id xid8 NOT NULL, PRIMARY KEY (transaction_id, "offset"));
        CREATE TABLE watermill_offsets_orders (consumer_group varchar(255) PRIMARY KEY, offset_acked bigint,
        last_processed_transaction_id xid8 NOT NULL)""")
    event = db.value(
        """INSERT INTO watermill_orders
           VALUES (DEFAULT, %s, DEFAULT, '[1]', '{"zone": "eu"}', pg_current_xact_id())
           RETURNING transaction_id || ':1'""",
        (message_uuid,),
    )
    config = outbox.run("init", expect=1).stdout
    assert group(config, "columns")["id"] == "transaction_id, offset"
    [question] = questions(config)
    assert "table of offsets" in question
    publish(outbox, answered(config), {"kafka.default_topic": topic})
    [message] = kafka.read(topic)
    assert (message.id, message.value) == (event, b"[1]")
    assert message.headers.items() >= {"zone": "eu", "_watermill_message_uuid": message_uuid}.items()


def test_watermills_queue(outbox, db, kafka):
    topic = kafka.topic()
    db.sql("""CREATE TABLE watermill_orders ("offset" serial PRIMARY KEY, uuid varchar(36) NOT NULL,
        payload json, metadata json, acked boolean NOT NULL DEFAULT false,
        created_at timestamptz NOT NULL DEFAULT current_timestamp);
        INSERT INTO watermill_orders (uuid, payload, acked) VALUES ('a', '1', true), ('b', '2', false)""")
    publish(outbox, outbox.run("init").stdout, {"kafka.default_topic": topic})
    assert [message.value for message in kafka.read(topic)] == [b"2"]


def test_kafkaflow(outbox, db, kafka):
    topic, key = kafka.topic(), b"\x00\xff\x07"
    db.sql("""CREATE SCHEMA outbox; CREATE TABLE outbox.outbox (sequence_id bigserial PRIMARY KEY,
        topic_name varchar(255) NOT NULL CHECK (trim(topic_name) <> ''), partition int, message_key bytea,
        message_headers text CHECK (trim(message_headers) <> ''), message_body bytea,
        date_added_utc timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'utc'))""")
    db.sql(
        """INSERT INTO outbox.outbox VALUES (DEFAULT, %s, NULL, %s, '{"zone":"ZXU="}', %s)""",
        (topic, key, b"\xfe"),
    )
    config = outbox.run("init", expect=1).stdout
    [question] = questions(config)
    assert "base64" in question
    publish(outbox, answered(config))
    [message] = kafka.read(topic)
    assert (message.key, message.value, message.headers["zone"]) == (key, b"\xfe", "ZXU=")
    assert db.count(table="outbox.outbox") == 0


@pytest.mark.parametrize(
    ("text", "key"),
    [("text", "PRIMARY KEY"), ("json", "PRIMARY KEY"), ("text", ", dbid bigserial PRIMARY KEY")],
    ids=["text", "json", "numbered by the database"],
)
def test_eventuate(outbox, db, kafka, text, key):
    topic = kafka.topic()
    db.sql(f"""CREATE SCHEMA eventuate; CREATE TABLE eventuate.message (id varchar(1000) {key},
        destination text NOT NULL, headers {text} NOT NULL, payload {text} NOT NULL,
        published smallint DEFAULT 0, message_partition smallint, creation_time bigint);
        CREATE TABLE eventuate.events (event_id varchar(1000) PRIMARY KEY, event_data varchar(1000),
        published smallint DEFAULT 0)""")
    for published in (1, 0):
        db.sql(
            "INSERT INTO eventuate.message (id, destination, headers, payload, published) "
            "VALUES (%s, %s, %s, %s, %s)",
            (f"m{published}", topic, json.dumps({"PARTITION_ID": "order-7"}), f"[{published}]", published),
        )
    config = outbox.run("init", expect=1).stdout
    [question] = questions(config)
    assert "leaves published at 0" in question
    publish(outbox, answered(config))
    assert [(message.key, message.value) for message in kafka.read(topic)] == [(b"order-7", b"[0]")]
    assert db.count("published = 1", table="eventuate.message") == 2


def test_a_table_of_no_known_relay_gets_the_same_forms(outbox, db, kafka):
    topic = kafka.topic()
    db.sql("""CREATE TABLE outbox (shard int, "a, b" text, topic text, key bytea, payload text, headers jsonb,
        sent_at timestamp, PRIMARY KEY ("a, b", shard))""")
    db.sql(
        """INSERT INTO outbox VALUES (7, 'x', %s, '\\xff', 'p', '[{"key": "zone", "value": "eu"}]')""",
        (topic,),
    )
    publish(outbox, outbox.run("init").stdout)
    [message] = kafka.read(topic)
    assert (message.id, message.key, message.headers["zone"]) == ("x:7", b"\xff", "eu")


def test_a_table_that_is_called_an_outbox_wins_over_a_known_one(db_outbox, db):
    db.sql(f"{MODULITH}; CREATE TABLE outbox (id int PRIMARY KEY, payload text, sent boolean)")
    assert group(db_outbox.run("init").stdout, "database") == {"table": "public.outbox"}


def test_a_partitioned_table_gets_them_for_its_copy(outbox, db, kafka):
    topic = kafka.topic()
    db.sql("""CREATE TABLE outbox (shard int, n int, topic text, key bytea, payload text, header_keys text[],
        header_values text[], PRIMARY KEY (shard, n)) PARTITION BY LIST (shard);
        CREATE TABLE outbox_rest PARTITION OF outbox DEFAULT""")
    config = outbox.run("init").stdout
    outbox.run("migrate", config=config)
    db.sql("INSERT INTO outbox VALUES (7, 1, %s, '\\xff', 'p', '{zone}', '{eu}')", (topic,))
    outbox.drain(config=config)
    [message] = kafka.read(topic)
    assert (message.id, message.key, message.headers["zone"]) == ("7:1", b"\xff", "eu")
