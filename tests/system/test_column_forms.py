"""Members of JSON columns, ids of several columns, keys of bytes and headers in arrays."""

import json

import pytest

from support import unique, wait_until
from support.receiver import Receiver, http_route, routes

FAIL_AT_ONCE = {"retry.max_attempts": 1}
OWN_HEADERS = {"id", "event_type", "created_at"}

WATERMILL = """"offset" bigserial, uuid varchar(36) NOT NULL DEFAULT gen_random_uuid(),
    created_at timestamp NOT NULL DEFAULT now(), body json, metadata json,
    transaction_id xid8 NOT NULL DEFAULT pg_current_xact_id(), PRIMARY KEY (transaction_id, "offset")"""
WATERMILL_IDS = """SELECT transaction_id || ':' || "offset" FROM t ORDER BY "offset" """


@pytest.fixture
def topic(kafka):
    return kafka.topic(partitions=1)


@pytest.fixture
def map_table(new_outbox, db, kafka, topic):
    """Creates the table t, and gives the program with settings for it. Its payload is `body`."""

    def unmigrated(definition, **columns):
        db.sql(f"CREATE TABLE t ({definition})")
        columns = {"id": "id", "payload": "body", "processed_at": "outbox_processed_at"} | columns
        outbox = new_outbox(db, kafka, migrate=False)
        outbox.settings |= {"database.table": "t", "kafka.default_topic": topic}
        outbox.settings |= {f"columns.{name}": value for name, value in columns.items()}
        return outbox

    return unmigrated


@pytest.fixture(params=["mapped", "copied"])
def adopt(request, map_table):
    def migrated(definition, **columns):
        outbox = map_table(definition, **columns)
        if request.param == "copied":
            outbox.settings |= {
                "database.table": None,
                "database.copy_from": "t",
                "columns.processed_at": None,
            }
        outbox.run("migrate")
        return outbox

    return migrated


def listed(outbox, *filters):
    return sorted(event["id"] for event in outbox.json("list", *filters)["events"])


def failures(outbox):
    return {event["id"]: event["error"] for event in outbox.json("list", "--status", "failed")["events"]}


def row_headers(message):
    return [(name, value.decode()) for name, value in message.header_list if name not in OWN_HEADERS]


def broker_evidence(outbox, event):
    return outbox.json("trace", event)["boundaries"][1]["evidence"]


def test_an_id_of_several_columns_serves_every_command(adopt, db, kafka, topic):
    outbox = adopt(WATERMILL, id="transaction_id, offset", created_at="created_at")
    for body in ("1", json.dumps("x" * 2000), json.dumps("y" * 2000), "4"):
        db.sql("INSERT INTO t (body) VALUES (%s)", (body,))
    first, retried, cancelled, last = ids = [row[0] for row in db.sql(WATERMILL_IDS)]

    outbox.drain(FAIL_AT_ONCE | {"publisher.max_event_size": "1kB"}, expect=1)
    assert listed(outbox) == sorted(ids)
    assert failures(outbox).keys() == {retried, cancelled}
    outbox.run("cancel", cancelled)
    outbox.run("retry", retried)
    outbox.run("replay", first)
    outbox.drain()

    assert sorted(m.id for m in kafka.read(topic)) == sorted([first, first, retried, last])
    assert listed(outbox, "--status", "cancelled") == [cancelled]
    assert "the row's key and value" in broker_evidence(outbox, last)
    assert outbox.json("reconcile", first, retried, last)["present"] == 3
    assert "no such event" in outbox.run("retry", "1:no", expect=1).stdout


def test_a_list_of_ids_may_be_an_array_and_orders_the_rows_from_before(map_table, db, kafka, topic):
    outbox = map_table(WATERMILL, id=None, key="metadata->k")
    config = 'columns = { id = [ "transaction_id", "offset" ]; };'
    db.sql("""INSERT INTO t (transaction_id, "offset", metadata, body)
              VALUES ('10', 1, '{"k": 1}', '3'), ('9', 10, '{"k": 1}', '2'), ('9', 9, '{"k": 1}', '1')""")
    db.sql(outbox.run("migrate", "--print", config=config).stdout)
    db.sql(outbox.run("migrate", "--print", config=config).stdout)
    outbox.drain({"columns.id": "transaction_id ,offset"})
    assert [(m.id, m.value) for m in kafka.read(topic)] == [("9:9", b"1"), ("9:10", b"2"), ("10:1", b"3")]


@pytest.mark.parametrize("format_name", ["cloudevents", "masstransit", "debezium"])
def test_a_joined_id_is_the_same_in_every_session_and_format(adopt, db, kafka, topic, cleanup, format_name):
    definition = (
        """a text COLLATE "C", b text COLLATE "POSIX", at timestamptz, body jsonb, PRIMARY KEY (a, b, at)"""
    )
    outbox = adopt(definition, id="a, b, at", event_type="b")
    receiver = cleanup.enter_context(Receiver())
    db.sql("""SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'German';
              INSERT INTO t VALUES ('x', 'hook', '2024-03-01 09:00', '1'),
                                   ('x', 'y', '2024-03-01 09:00', '2');
              RESET TimeZone; RESET DateStyle""")
    config = routes(http_route(receiver.url, "hook", format=format_name))
    outbox.drain({"kafka.default_format": format_name}, config=config)
    assert [m.id for m in kafka.read(topic)] == listed(outbox, "x:y:2024-03-01 00:00:00+00")
    assert [r.headers["idempotency-key"] for r in receiver.requests] == ["x:hook:2024-03-01 00:00:00+00"]


def test_a_row_is_found_by_its_joined_id_through_an_index_that_follows_the_mapping(map_table, db):
    outbox = map_table(
        "a int, b int, id serial UNIQUE, body text, sent timestamp DEFAULT now(), PRIMARY KEY (a, b)"
    )
    outbox.settings["columns.processed_at"] = "sent"
    db.sql("INSERT INTO t (a, b) SELECT n / 100, n % 100 FROM generate_series(0, 19999) n; ANALYZE t")

    def rows_read():
        """A session reports its counts as it ends."""
        others = "datname = current_database() AND application_name LIKE 'outbox%'"
        wait_until(lambda: db.count(others, table="pg_stat_activity") == 0, "the program's sessions to end")
        return db.value("SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 't'")

    for columns, event in [("a, b", "150:7"), ("b, a", "8:150")]:
        outbox.settings["columns.id"] = columns
        outbox.run("migrate")
        before = rows_read()
        assert listed(outbox, event) == [event]
        outbox.run("replay", event)
        assert 0 < rows_read() - before < 100
    outbox.run("migrate", settings={"columns.id": "id"})
    assert db.value("SELECT count(*) FROM pg_indexes WHERE tablename = 't' AND indexname LIKE '%id'") == 0


@pytest.mark.parametrize("kind", ["jsonb", "json", "text"])
def test_every_setting_that_reads_takes_a_member(adopt, db, kafka, kind):
    topic = kafka.topic(partitions=1)
    outbox = adopt(
        f'id serial PRIMARY KEY, "Doc" {kind}',
        event_type="Doc->Type",
        topic='"Doc" -> to -> 0',
        key="Doc->order->id",
        payload="Doc->order",
        headers="Doc->meta",
        header_columns='Doc->"a->b", Doc->cause:correlation_id',
    )
    order = {"id": 'é "7"', "total": 123456789012345678901234567890}
    documents = [
        {"Type": "paid", "to": [topic], "order": order, "meta": {"h": 1}, "a->b": True, "cause": "c-1"},
        {"to": [topic], "order": {"id": 8}, "meta": [{"key": "h", "value": "2"}]},
        {"to": [topic], "order": "just text"},
        {"to": [topic], "order": None},
        {"to": [topic], "oder": "mistyped"},
    ]
    for document in documents:
        db.sql('INSERT INTO t ("Doc") VALUES (%s)', (json.dumps(document, ensure_ascii=False),))
    outbox.drain(FAIL_AT_ONCE, expect=1)

    sent = {m.id: (m.headers["event_type"], m.key, m.value, dict(row_headers(m))) for m in kafka.read(topic)}
    whole = json.dumps(order, ensure_ascii=False).encode()
    assert sent == {
        "1": ("paid", order["id"].encode(), whole, {"h": "1", "a->b": "true", "correlation_id": "c-1"}),
        "2": ("", b"8", b'{"id": 8}', {"h": "2"}),
        "3": ("", None, b"just text", {}),
        "4": ("", None, None, {}),
    }
    assert failures(outbox) == {"5": "the row has no Doc->order, which is the payload"}
    assert listed(outbox, "--key", order["id"]) == listed(outbox, "--correlation-id", "c-1") == ["1"]
    assert "the row's key and value" in broker_evidence(outbox, "1")


@pytest.mark.parametrize("kind", ["json", "text"])
def test_malformed_json_fails_its_own_event_and_no_insert(adopt, db, kafka, topic, kind):
    role = unique("app")
    db.sql("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
    outbox = adopt(f"id int PRIMARY KEY, body text, h {kind}", key="h->PARTITION_ID")
    bad = ['{"PARTITION_ID": "\\u0000"}', '{"PARTITION_ID": "\\ud800"}']
    bad += ['{"PARTITION_ID": "a"', "no JSON", "[" * 200_000] * (kind == "text")
    good = ['{"x": {"PARTITION_ID": "no"}, "PARTITION\\u005fID": "a"}', "{}", "7", None]
    db.sql(f"CREATE ROLE {role}; GRANT INSERT ON t TO {role}; SET ROLE {role}")
    for number, headers in enumerate(good + bad):
        db.sql("INSERT INTO t VALUES (%s, 'x', %s)", (number, headers))
    db.sql("RESET ROLE")

    assert "PostgreSQL:" not in outbox.drain(FAIL_AT_ONCE, expect=1).stderr
    assert {m.id: m.key for m in kafka.read(topic)} == {"0": b"a", "1": None, "2": None, "3": None}
    assert list(failures(outbox).values()) == ['column "h" is not JSON that PostgreSQL can read'] * len(bad)


def test_eventuates_rows_keep_their_key_and_order_and_a_mended_row_goes(map_table, db, kafka, topic):
    outbox = map_table(
        """id varchar(1000) PRIMARY KEY, destination text NOT NULL, headers text NOT NULL, body text NOT NULL,
           published smallint DEFAULT 0, creation_time bigint""",
        topic="destination",
        key="headers->PARTITION_ID",
        headers="headers",
        status="published",
        pending=0,
        processed=1,
    )
    insert = "INSERT INTO t VALUES (%s, %s, %s, '{}')"
    db.sql(insert, ("broken", topic, '{"PARTITION_ID": '))
    outbox.run("migrate")
    ids = [f"m-{n}" for n in range(30)]
    for event in ids:
        db.sql(insert, (event, topic, json.dumps({"ID": event, "PARTITION_ID": "order-1"})))
    outbox.drain(FAIL_AT_ONCE, expect=1)
    db.sql("""UPDATE t SET headers = '{"PARTITION_ID": "order-1"}' WHERE id = 'broken'""")
    outbox.run("retry", "broken")
    outbox.drain()
    assert [(m.id, m.key) for m in kafka.read(topic)] == [(event, b"order-1") for event in [*ids, "broken"]]


def test_a_column_of_exactly_that_name_wins(adopt, db, kafka, topic):
    outbox = adopt(
        """a int, b int, "a, b" int PRIMARY KEY, body jsonb, "body->k" text,
           n text[], v text[], "n, v" jsonb""",
        id="a, b",
        key="body->k",
        headers="n, v",
        header_columns="body->k:h",
    )
    db.sql("""INSERT INTO t VALUES (1, 2, 3, '{"k": "member"}', 'column', '{x}', '{y}', '{"whole": 1}')""")
    outbox.drain()
    [message] = kafka.read(topic)
    assert (message.id, message.key) == ("3", b"column")
    assert dict(row_headers(message)) == {"whole": "1", "h": "column"}


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_a_key_of_bytes_goes_out_byte_for_byte_to_the_partition_of_those_bytes(adopt, db, kafka, delivery):
    topic, theirs = kafka.topic(partitions=7), kafka.topic(partitions=7)
    outbox = adopt("id serial PRIMARY KEY, body text DEFAULT '', k bytea", key="k", key_format="bytes")
    outbox.settings |= {"kafka.default_topic": topic}
    keys = [b"\x00\x01", b"\x00\x02", b"\xff", b"ff", b"\\xff", b"", "é".encode(), bytes(range(256))]
    db.sql("INSERT INTO t (k) SELECT unnest(%s::bytea[])", ([*keys, None],))
    outbox.drain({"publisher.delivery": delivery, "kafka.transaction_topic": kafka.topic(partitions=1)})
    producer = kafka.producer(partitioner="murmur2_random")
    for key in keys:
        producer.produce(theirs, key=key, value=b"")
    assert producer.flush(60) == 0

    ours = {m.key: m.partition for m in kafka.read(topic)}
    assert ours.pop(None) is not None
    assert ours == {m.key: m.partition for m in kafka.read(theirs)}
    assert [listed(outbox, "--key", key) for key in ("\\xff", "ff", "é")] == [["3"], ["4"], ["7"]]
    assert "the row's key and value" in broker_evidence(outbox, "1")


def test_reconcile_tells_keys_of_bytes_apart_on_a_compacted_topic(map_table, db, kafka):
    topic = kafka.topic(partitions=1, config={"cleanup.policy": "compact"})
    outbox = map_table("id serial PRIMARY KEY, body text DEFAULT '', k bytea", key="k", key_format="bytes")
    outbox.settings |= {"kafka.default_topic": topic}
    outbox.run("migrate")
    db.sql(r"INSERT INTO t (k) VALUES ('\x0001'), ('\x0002'), ('\x0001')")
    db.sql("UPDATE t SET outbox_processed_at = now() WHERE id < 3")
    outbox.drain()
    findings = outbox.json("reconcile", "1", "2", "3", expect=None)["findings"]
    assert {each["id"]: each["finding"] for each in findings} == {"1": "compacted", "2": "missing"}


def test_the_key_format_changes_only_through_migrate(map_table, db, kafka, topic):
    outbox = map_table("id serial PRIMARY KEY, body text, k bytea", key="k")
    outbox.run("migrate")
    assert db.value("SELECT mapping FROM t_schema") == 'id = "id"; key = "k";'
    db.sql(r"INSERT INTO t (k) VALUES ('\xff')")
    outbox.settings["columns.key_format"] = "bytes"
    assert "migrated with other settings" in outbox.drain(expect=2).stderr
    outbox.run("migrate")
    outbox.drain()
    assert [m.key for m in kafka.read(topic)] == [b"\xff"]


ENTRIES = [{"key": "b", "value": "1"}, {"key": "correlation_id", "value": "c-1"}, {"key": "b", "value": "2"}]
PAIRS = [(entry["key"], entry["value"]) for entry in ENTRIES]


@pytest.mark.parametrize("kind", ["jsonb", "json", "text"])
@pytest.mark.parametrize("added", [[], [("tenant", "7")]], ids=["alone", "with_header_columns"])
def test_an_array_of_keys_and_values_is_sent_as_headers(map_table, db, kafka, topic, kind, added):
    definition = f"id serial PRIMARY KEY, body text, h {kind}, tenant int DEFAULT 7"
    outbox = map_table(definition, headers="h", header_columns="tenant" if added else None)
    outbox.run("migrate")
    for headers in (ENTRIES, [], [{"name": "a", "value": "b"}]):
        db.sql("INSERT INTO t (h) VALUES (%s)", (json.dumps(headers),))
    outbox.drain(FAIL_AT_ONCE, expect=1)
    assert {m.id: row_headers(m) for m in kafka.read(topic)} == {"1": PAIRS + added, "2": added}
    assert "or an array of" in failures(outbox)["3"]
    assert listed(outbox, "--correlation-id", "c-1") == ["1"]


def test_two_parallel_arrays_are_sent_as_headers(adopt, db, kafka, topic, cleanup):
    outbox = adopt(
        """id bigserial PRIMARY KEY, kind text DEFAULT 'kafka', body varchar(10000),
           kafka_header_keys text[], kafka_header_values varchar(50)[]""",
        event_type="kind",
        headers="kafka_header_keys, kafka_header_values",
    )
    receiver = cleanup.enter_context(Receiver())
    names, values = map(list, zip(*PAIRS, strict=True))
    rows = [(names, values), ([], []), (None, None), (["a", "b"], [None, '"']), (["a"], []), ([None], ["b"])]
    for row in rows:
        db.sql("INSERT INTO t (kafka_header_keys, kafka_header_values) VALUES (%s, %s)", row)
    db.sql("INSERT INTO t VALUES (7, 'hook', '{}', %s, %s)", (names, values))
    outbox.drain(
        FAIL_AT_ONCE, config=routes(http_route(receiver.url, "hook", format="cloudevents")), expect=1
    )

    assert {m.id: row_headers(m) for m in kafka.read(topic)} == {
        "1": PAIRS,
        "2": [],
        "3": [],
        "4": [("b", '"')],
    }
    assert [r.headers["ce-correlationid"] for r in receiver.requests] == ["c-1"]
    failed = failures(outbox)
    assert failed.keys() == {"5", "6"}
    assert failed["5"] == 'columns "kafka_header_keys" and "kafka_header_values" differ in length'
    assert listed(outbox, "--correlation-id", "c-1") == ["1", "7"]


def test_a_form_that_cannot_work_is_refused_with_its_cause(map_table, db):
    outbox = map_table(
        """id int PRIMARY KEY, a text NOT NULL, b text NOT NULL, c int, body text,
           n text[], v text[], w text[], raw bytea, UNIQUE (a, b), UNIQUE (a, c)"""
    )
    db.sql("INSERT INTO t (id, a, b) VALUES (1, 'x:y', 'z'), (2, 'x', 'y:z')")
    refusals = [
        ({"id": "a, b"}, 'would have the id "x:y:z"'),
        ({"id": "a, c"}, "may be NULL, or are no unique key"),
        ({"id": "id, a"}, "may be NULL, or are no unique key"),
        ({"id": "a, a"}, 'lists "a" twice'),
        ({"id": "a, d"}, 'has no column "d"'),
        ({"id": "id, raw"}, 'cannot list "raw": it is bytea'),
        ({"id": "body->id"}, "cannot be a member"),
        ({"created_at": "body->at"}, "cannot be a member"),
        ({"key": "a, b"}, "takes one column"),
        ({"key": "c->k"}, 'cannot be a member of "c": it is integer'),
        ({"key": "body->"}, "is not a column's name"),
        ({"key": "body->>'k'"}, "as body->order->id"),
        ({"key": "a", "key_format": "bytes"}, "no bytea column"),
        ({"key": "raw", "key_format": "hex"}, '"text" or "bytes"'),
        ({"headers": "n"}, "name two arrays"),
        ({"headers": "n, v, w"}, "lists 3 columns"),
        ({"headers": "n, a"}, 'cannot list "a"'),
        ({"payload": "body->p", "error_message": "body"}, "needs a column to itself"),
    ]
    for columns, cause in refusals:
        settings = {f"columns.{name}": value for name, value in columns.items()}
        assert cause in outbox.run("migrate", settings=settings, expect=2).stderr
    assert db.value("SELECT to_regclass('t_schema')") is None
