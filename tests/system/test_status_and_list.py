"""`status` and `list` on tables that no instance works, so that every count is known."""

import json
import signal
import unicodedata

import pytest

from support import wait_until

pytestmark = pytest.mark.kinds("stamped", "append-only")


@pytest.fixture
def ops(db_outbox, table_kind):
    db_outbox.migrate(table_kind)
    return db_outbox


def ids(listing):
    return [event["id"] for event in listing["events"]]


def test_status_of_an_empty_table_says_that_nothing_runs(ops):
    status = ops.json("status")
    assert (status["backlog"], status["failed"], status["oldest_age_seconds"]) == (0, 0, None)
    assert (status["instances"], status["unowned_partitions"], status["estimated"]) == ([], 16, False)
    assert "No instance is publishing" in ops.run("status").stdout


@pytest.mark.kinds("stamped")
def test_status_counts_small_queues_exactly(ops, db):
    db.insert_many(700, "a")
    db.insert("a", created_at=db.value("SELECT now() - interval '2 hours'"))
    db.insert("a", deliver_at=db.value("SELECT now() + interval '1 day'"))
    db.insert("a", status=2, error_message="left by another relay")
    db.insert("a", status=1, created_at=db.value("SELECT now() - interval '9 hours'"))

    status = ops.json("status")

    assert (status["backlog"], status["delayed"], status["failed"]) == (701, 1, 1)
    assert not status["estimated"]
    assert 7200 <= status["oldest_age_seconds"] < 7500
    assert "Backlog  701, the oldest due for 2h" in ops.run("status").stdout


@pytest.mark.kinds("stamped")
def test_status_estimates_a_large_backlog_also_behind_processed_rows(ops, db):
    db.insert_many(40_000, "a", keys=3)
    status = ops.json("status")
    assert status["estimated"]
    assert status["backlog"] == pytest.approx(40_000, rel=0.1)
    assert "Backlog  about " in ops.run("status").stdout

    # As if the stored position were old: only the end of the queue is pending.
    db.sql("UPDATE outbox_messages SET status = 1 WHERE (payload->>'n')::int < 39700")
    pending = db.count("status = 0")
    latest = db.value(
        "SELECT id::text FROM outbox_messages WHERE status = 1 ORDER BY outbox_seq DESC LIMIT 1"
    )
    assert ids(ops.json("list", "--status", "processed"))[0] == latest
    assert ops.json("status")["backlog"] == pytest.approx(pending, rel=0.4)


def test_a_replayed_event_is_due_from_its_replay(ops, db):
    old = db.insert("a", status=1, created_at=db.value("SELECT now() - interval '30 days'"))
    ops.run("replay", old)
    assert ops.json("status")["oldest_age_seconds"] < 3600


def test_status_names_the_transaction_that_pins_the_horizon(ops, db):
    writer, reader = db.connect(), db.connect()
    reader.execute("SELECT count(*) FROM outbox_messages")
    db.insert("a", conn=writer)

    named = wait_until(lambda: ops.json("status")["open_transactions"], "the open transaction")

    assert [each["pid"] for each in named] == [writer.info.backend_pid]
    writer.rollback()
    assert ops.json("status")["open_transactions"] == []


def test_watch_follows_the_table_through_a_lost_connection(ops, db):
    def backlogs():
        return [json.loads(line)["backlog"] for line in watcher.stdout.split("\n")[:-1]]

    watcher = ops.start(args=("status", "--watch", "--json"))
    wait_until(backlogs, "the first status")
    db.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND application_name = 'outbox status'"
    )
    db.insert("a")
    wait_until(lambda: backlogs()[-1] == 1, "the new event")
    watcher.signal(signal.SIGTERM)
    watcher.wait(expect=-signal.SIGTERM)


@pytest.mark.kinds("stamped")
def test_list_applies_each_filter(ops, db):
    def ago(interval):
        return db.value("SELECT now() - %s::interval", [interval])

    old = db.insert("order.created", "k1", status=1, created_at="2020-03-01T10:00:00Z")
    failed = db.insert("order.paid", "k2", status=2, error_message="too 100% large", created_at=ago("3h"))
    routed = db.insert(
        "stock", "k1", topic="warehouse", headers={"correlation_id": "c1"}, created_at=ago("1h")
    )
    newest = db.insert("orderXpaid", partition_key=7)

    for filters, expected in [
        ([], [newest, routed, failed, old]),
        ([old.upper(), newest], [newest, old]),
        (["--status", "pending"], [routed, newest]),
        (["--status", "failed"], [failed]),
        (["--status", "processed"], [old]),
        (["--status", "cancelled"], []),
        (["--event-type", "order.*"], [failed, old]),
        (["--event-type", "order[!.]pai?"], [newest]),
        (["--event-type", "order"], []),
        (["--key", "k1"], [routed, old]),
        (["--key", "7"], [newest]),
        (["--key", "k1", "--status", "pending"], [routed]),
        (["--destination", "warehouse"], [routed]),
        (["--destination", "order.paid"], [failed]),
        (["--correlation-id", "c1"], [routed]),
        (["--error", "100%"], [failed]),
        (["--since", "2h"], [newest, routed]),
        (["--since", "1d", "--until", "1h 30m ago"], [failed]),
        (["--since", "2020-03-01", "--until", "2020-03-02"], [old]),
        (["--until", "2020-03-01T12:00:00+02:00"], []),
        (["--until", "2020-03-01t10:00:00.5z"], [old]),
        (["--until", " 2020-03-01 10:01 "], [old]),
    ]:
        assert ids(ops.json("list", *filters)) == expected, filters


def test_list_knows_the_destination_of_an_event_that_was_never_sent(ops, db):
    config = """routes = ( { event_type = "order.[ab]*"; topic = "all-{event_type}"; },
                           { event_type = "hook"; name = "erp"; url = "${UNSET_URL}"; } );"""
    for event_type in ("order.b1", "order.c", "hook"):
        db.insert(event_type, topic="own")
    events = ops.json("list", "--status", "pending", config=config)["events"]
    assert [event["destination"] for event in events] == ["all-order.b1", "own", "erp"]


def test_list_says_when_it_stops_short(ops, db):
    db.insert_many(60, "a")
    result = ops.run("list")
    assert len(result.stdout.splitlines()) == 51
    assert "There are more" in result.stderr
    assert not ops.json("list", "--limit", "60")["more"]


def test_a_search_ends_at_its_time_limit(ops, db):
    db.connect().execute("LOCK outbox_messages")
    assert "timeout" in ops.run("list", "--key", "k", "--timeout", "200ms", expect=1).stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--since", "yesterday"], "is not a time"),
        (["--since", "2026-02-30"], "is not a time"),
        (["--until", "5"], "is not a time"),
        (["--status", "done"], "the statuses are"),
        (["not-a-uuid"], "not-a-uuid"),
    ],
)
def test_list_refuses_what_it_cannot_read(ops, arguments, complaint):
    assert complaint in ops.run("list", *arguments, expect=2).stderr


def test_columns_line_up_in_any_script(ops, db):
    def width(text):
        return sum(
            0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W") for c in text
        )

    for key in ("注文", "e\u0301", "x" * 300, "界" * 300):
        db.insert("a", key, topic="@")
    title, *rows = ops.run("list").stdout.splitlines()
    assert {width(row[: row.index("@")]) for row in rows} == {title.index("DESTINATION")}


@pytest.mark.kinds("stamped")
def test_hostile_text_stays_text_in_sql_and_terminals(db_outbox, db):
    text = '\'; DROP TABLE x; -- "{table}" \\ %s%n $1 \x1b[2J\x9b2J\n\u202e<script>'
    table = '"it\'s ""{id}"" %s"'
    db_outbox.settings["database.table"] = table
    db_outbox.run("migrate")
    event = db.value(
        f"INSERT INTO {table.replace('%', '%%')}"
        " (event_type, message_key, topic, headers, status, error_message)"
        " SELECT t, t, t, jsonb_build_object('correlation_id', t), 2, t FROM (SELECT %(t)s::text AS t) given"
        " RETURNING id::text",
        {"t": text},
    )
    for flag in ("--key", "--destination", "--correlation-id", "--error"):
        assert ids(db_outbox.json("list", flag, text)) == [event]
    assert ids(db_outbox.json("list", "--event-type", text.replace("\\", "\\\\"))) == [event]

    db_outbox.run("retry", "--key", text, "--reason", text)

    results = [
        db_outbox.run("list"),
        db_outbox.run("list", "--json"),
        db_outbox.run("list", "--since", text, expect=2),
        db_outbox.run("retry", text, expect=2),
        db_outbox.run("pause", "--destination", text, "--reason", text),
        db_outbox.run("status"),
        db_outbox.run("trace", event, "--group", text),
    ]

    for result in results:
        assert "DROP TABLE" in result.stdout + result.stderr
        assert not set(result.stdout + result.stderr) & set("\x1b\x9b\u202e")
    assert len(results[0].stdout.splitlines()) == 2
    change = db_outbox.json("trace", event)["changes"][0]
    assert (change["reason"], change["old_error"]) == (text, text)
