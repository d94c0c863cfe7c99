"""Tables with their owners' names and types, through the same statements and commands."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from support import unique, wait_until
from support.tables import GO, MAPPED, PRISMA

FAIL_AT_ONCE = {"retry.max_attempts": 1, "publisher.max_event_size": "1kB"}
TOO_LARGE = {"pad": "x" * 2000}


@pytest.fixture
def take_over(new_outbox, db, kafka):
    def migrated(settings):
        outbox = new_outbox(db, kafka, migrate=False)
        outbox.settings |= settings
        outbox.run("migrate")
        return outbox

    return migrated


@pytest.fixture(params=MAPPED.values(), ids=list(MAPPED))
def table(request, db):
    db.sql(request.param.create)
    return request.param


def drain_with_failures(outbox):
    log = outbox.drain(FAIL_AT_ONCE, expect=1).stderr
    assert "PostgreSQL:" not in log
    assert "waits for an operator" in log


def listed(outbox, *filters):
    return [event["id"] for event in outbox.json("list", *filters)["events"]]


def sent(kafka, topic):
    return [message.id for message in kafka.read(topic)]


def test_pending_and_new_rows_go_out_in_order_and_history_stays(take_over, table, db, kafka):
    topic, role = kafka.topic(partitions=1), unique("app")
    db.sql(f"""ALTER DATABASE {db.name} SET TimeZone = 'Pacific/Kiritimati'; CREATE ROLE {role};
               GRANT INSERT, SELECT ON {table.name} TO {role}""")
    for (schema,) in db.sql("SELECT schemaname FROM pg_stat_user_tables"):
        db.sql(f'GRANT USAGE ON SCHEMA "{schema}" TO {role}')
    db.sql(f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO {role}")
    app = db.connect(autocommit=True)
    app.execute(f"SET ROLE {role}")
    table.write_history(db, topic)
    events = [table.write(db, topic, "k", {"n": n}, age=50 - n, conn=app) for n in range(20)]
    file = db.value("SELECT pg_relation_filenode(%s)", (table.name,))

    outbox = take_over(table.settings)
    events += [table.write(db, topic, "k", {"n": n}, conn=app) for n in range(20, 40)]
    outbox.drain()

    messages = kafka.read(topic) if table.has_key else sorted(kafka.read(topic), key=lambda m: m.json()["n"])
    assert [(m.id, m.json()["n"]) for m in messages] == list(zip(events, range(40), strict=True))
    assert {m.key for m in messages} == {b"k" if table.has_key else None}
    assert abs(datetime.fromisoformat(messages[0].headers["created_at"]) - datetime.now(UTC)) < timedelta(
        hours=1
    )
    assert db.value("SELECT pg_relation_filenode(%s)", (table.name,)) == file

    outbox.run("purge")
    assert table.count(db, done=True) == 41
    outbox.run("purge", settings={"retention.processed": "7d"})
    # A table with no time of its own has its history dated by the migration.
    assert table.count(db, done=True) == (40 if "created_at" in table.columns else 41)


def test_every_command_works(take_over, table, db, kafka):
    topic = kafka.topic(partitions=1)
    history = table.write_history(db, topic)
    outbox = take_over(table.settings)
    outbox.run("check")
    good = table.write(db, topic, "a")
    repaired, hopeless = (table.write(db, topic, key, TOO_LARGE) for key in "bc")
    assert outbox.json("status")["backlog"] == 3

    drain_with_failures(outbox)
    assert outbox.json("status")["failed"] == table.count(db, done=False) == 2
    assert listed(outbox, "--status", "failed") == [repaired, hopeless]
    outbox.run("cancel", hopeless)
    outbox.run("retry", repaired)
    outbox.run("replay", history)
    outbox.run("pause")
    outbox.drain(expect=1)
    outbox.run("resume")
    outbox.drain({"publisher.delivery": "exactly-once", "kafka.transaction_topic": kafka.topic()})

    assert sorted(sent(kafka, topic)) == sorted([good, repaired, history])
    assert listed(outbox, "--status", "cancelled") == [hopeless]
    assert table.count(db, done=False) == 0
    assert topic in outbox.run("trace", good).stdout
    outbox.run("reconcile")
    outbox.run("purge", settings={"retention.processed": "0s"})
    assert db.count(table=table.name) == 0


def test_a_marker_that_is_reset_by_hand_sends_the_event_again(take_over, table, db, kafka):
    topic = kafka.topic()
    outbox = take_over(table.settings)
    event = table.write(db, topic)
    outbox.start()
    wait_until(lambda: table.count(db, done=True), "the mark")
    db.sql(f"UPDATE {table.name} SET {table.finish.split('=')[0]} = DEFAULT")
    assert [message.id for message in kafka.wait_for(topic, 2, timeout=30)] == [event, event]


def test_a_failed_event_holds_its_stream_though_the_enum_has_no_value_for_it(take_over, db, kafka):
    topic = kafka.topic(partitions=1)
    db.sql(GO.create)
    outbox = take_over(GO.settings)
    failing, held = GO.write(db, topic, "k", TOO_LARGE), GO.write(db, topic, "k")
    drain_with_failures(outbox)
    assert (sent(kafka, topic), listed(outbox, "--status", "held")) == ([], [held])

    db.sql("UPDATE outbox SET status = 'sent' WHERE id = %s", (failing,))
    outbox.drain()
    db.sql("UPDATE outbox SET status = 'pending' WHERE id = %s", (failing,))
    outbox.drain()
    assert sent(kafka, topic) == [held, failing]


@pytest.mark.parametrize(
    ("kind", "values"),
    [("smallint", [10, 20, -1, 99, 11]), ("varchar(9)", ["NEW", "it's sent", "DEAD", "$x$", "SENDING"])],
)
def test_the_users_own_status_values_are_written(take_over, db, kafka, kind, values):
    topic = kafka.topic()
    pending, processed, failed, cancelled, interim = values
    db.sql(f"CREATE TABLE t (id serial PRIMARY KEY, body text, state {kind}, sent_at timestamp, error text)")
    for body, state in [("a", pending), ("b", interim), ("x" * 2000, pending), ("d", pending), ("e", failed)]:
        db.sql("INSERT INTO t (body, state) VALUES (%s, %s)", (body, state))
    columns = {
        "id": "id",
        "payload": "body",
        "status": "state",
        "processed_at": "sent_at",
        "error_message": "error",
        "pending": f"{pending}, {interim}",
        "processed": processed,
        "failed": failed,
        "cancelled": cancelled,
    }
    outbox = take_over(
        {"database.table": "t", "kafka.default_topic": topic}
        | {f"columns.{k}": v for k, v in columns.items()}
    )
    outbox.run("cancel", 4)
    drain_with_failures(outbox)
    assert db.sql("SELECT state, sent_at IS NOT NULL, error IS NOT NULL FROM t ORDER BY id") == [
        (processed, True, False),
        (processed, True, False),
        (failed, False, True),
        (cancelled, True, False),
        (failed, False, False),
    ]
    assert {(m.value, m.headers["event_type"]) for m in kafka.read(topic)} == {(b"a", "t"), (b"b", "t")}


def small_table(db, topic, columns, **mapping):
    db.sql(f"CREATE TABLE t (id serial PRIMARY KEY, {columns})")
    mapping = {"id": "id", "payload": "body", "processed_at": "outbox_processed_at", **mapping}
    return {"database.table": "t", "kafka.default_topic": topic} | {
        f"columns.{k}": v for k, v in mapping.items()
    }


@pytest.mark.parametrize(
    ("kind", "payloads"),
    [
        ("json", ['{ "b":1.10,\n"a": 123456789012345678901234567890, "a": "\\u0000"}', "null", None]),
        ("text", ["no JSON \\ 😀\r\n", "", None]),
        ("bytea", [bytes(range(256)), b"", None]),
    ],
)
def test_payloads_arrive_byte_for_byte(take_over, db, kafka, kind, payloads):
    topic = kafka.topic(partitions=1)
    outbox = take_over(small_table(db, topic, f"body {kind}, k uuid DEFAULT '{'0' * 32}'", key="k"))
    for payload in payloads:
        db.sql("INSERT INTO t (body) VALUES (%s)", (payload,))
    outbox.drain()
    assert [m.value for m in kafka.read(topic)] == [p.encode() if isinstance(p, str) else p for p in payloads]


def test_a_bytea_key_is_sent_as_it_is_or_in_hex_if_it_is_no_text(take_over, db, kafka):
    topic = kafka.topic()
    texts = [b"", "a\\é€😀".encode()]
    others = [b"\x00", b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82"]
    outbox = take_over(small_table(db, topic, "body text DEFAULT '', k bytea", key="k"))
    db.sql("INSERT INTO t (k) SELECT unnest(%s::bytea[])", ([*texts, *others, None],))
    outbox.drain()
    assert {m.key for m in kafka.read(topic)} == {*texts, *(key.hex().encode() for key in others), None}


@pytest.mark.parametrize("kind", ["jsonb", "json", "text"])
def test_single_columns_join_the_headers(take_over, db, kafka, kind):
    topic = kafka.topic()
    columns = f"body text DEFAULT '', h {kind}, \"Tenant\" int, cause text"
    outbox = take_over(
        small_table(db, topic, columns, headers="h", header_columns="Tenant, cause:correlation_id")
    )
    rows = [(' {"a": {"b": 1}} ', 7, "x-1"), ("{ }", 8, None), (None, None, 'say "hi"'), ("[1]", 9, None)]
    for row in rows + [('{"broken', 1, None)] * (kind == "text"):
        db.sql('INSERT INTO t (h, "Tenant", cause) VALUES (%s, %s, %s)', row)
    drain_with_failures(outbox)
    standard = {"id", "event_type", "created_at"}
    assert {m.id: {k: v for k, v in m.headers.items() if k not in standard} for m in kafka.read(topic)} == {
        "1": {"a": json.dumps({"b": 1}), "Tenant": "7", "correlation_id": "x-1"},
        "2": {"Tenant": "8"},
        "3": {"correlation_id": 'say "hi"'},
    }
    assert len(listed(outbox, "--status", "failed")) == 1 + (kind == "text")
    assert listed(outbox, "--correlation-id", "x-1") == ["1"]


def test_other_settings_are_refused_until_migrate_has_changed_them(take_over, db, kafka):
    topic = kafka.topic(partitions=1)
    db.sql(PRISMA.create)
    outbox = take_over(PRISMA.settings | {"columns.key": None})
    events = [PRISMA.write(db, topic, "k") for _ in range(30)]
    outbox.settings |= PRISMA.settings
    assert 'migrated with other settings: columns = { id = "id";' in outbox.drain(expect=2).stderr
    outbox.run("migrate")
    outbox.drain()
    assert [(m.id, m.key) for m in kafka.read(topic)] == [(event, b"k") for event in events]


def test_row_level_security_that_would_hide_events_is_refused(take_over, db):
    role = unique("relay")
    db.sql(GO.create)
    outbox = take_over(GO.settings)
    db.sql(f"CREATE ROLE {role} LOGIN IN ROLE pg_read_all_data; ALTER TABLE outbox ENABLE ROW LEVEL SECURITY")
    refusal = outbox.run("status", env={"OUTBOX_DATABASE_URL": db.url_with(user=role)}, expect=1)
    assert "row-level security" in refusal.stderr
