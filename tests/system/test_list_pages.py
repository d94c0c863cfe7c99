"""`list` by pages and as an export: a total order, and nothing passed over."""

import json

import pytest

from support import free_port
from support.receiver import http_route, routes

pytestmark = pytest.mark.kinds("stamped", "append-only")

TOO_LARGE = {"publisher.max_event_size": "1kB", "retry.max_attempts": 1, "retention.processed": "forever"}
HOOKS = routes(http_route(f"http://127.0.0.1:{free_port()}/", max_attempts=1))


@pytest.fixture
def ops(db_outbox, table_kind):
    db_outbox.migrate(table_kind)
    return db_outbox


def walk(ops, *arguments, limit=7, member="events", **options):
    rows, after = [], []
    while True:
        page = ops.json("list", *arguments, "--limit", limit, *after, **options)
        rows += page[member]
        assert page["more"] == (page["next"] is not None)
        if not page["more"]:
            return [row["id"] for row in rows]
        after = ["--after", page["next"]]


def exported(ops, *arguments, **options):
    lines = ops.run("list", *arguments, "--export", **options).stdout.splitlines()
    return [json.loads(line)["id"] for line in lines]


def ids_by(db, order, where="true"):
    return [row[0] for row in db.sql(f"SELECT id::text FROM {db.events} WHERE {where} ORDER BY {order}")]


def test_rows_of_one_time_are_listed_in_a_total_order(ops, db):
    db.sql(
        """INSERT INTO outbox_messages (event_type, status, created_at, payload)
           SELECT 'hook', (n % 4 = 1)::int, timestamptz '2024-05-01' + n % 2 * interval '1 us',
                  to_jsonb(repeat('x', 1200))
           FROM generate_series(1, 60) n ORDER BY n"""
    )
    ops.drain(TOO_LARGE, config=HOOKS, expect=1)
    # So that the rows do not lie in the order of their numbers.
    ops.run("retry", *ids_by(db, "id", "status = 2")[:15])
    ops.run("cancel", *ids_by(db, "id", "status = 2")[:15])
    newest = ids_by(db, "created_at DESC, outbox_seq DESC")

    assert [event["id"] for event in ops.json("list")["events"]] == newest[:50]
    assert walk(ops, limit=13) == newest
    assert walk(ops, *newest[10:30]) == newest[10:30]
    assert walk(ops, "--until", "2024-05-01T00:00:00.000001Z", limit=13) == newest[30:]
    assert walk(ops, "--status", "processed") == ids_by(db, "outbox_seq DESC", "status = 1")
    for name, status in (("pending", 0), ("failed", 2), ("cancelled", 3)):
        assert walk(ops, "--status", name) == ids_by(db, "outbox_seq", f"status = {status}")


@pytest.mark.kinds("stamped")
def test_rows_from_before_migrate_have_their_pages_too(db_outbox, db):
    db.sql(
        "CREATE TABLE old (id serial PRIMARY KEY, kind text, body jsonb, done timestamptz);"
        "INSERT INTO old (kind, done) SELECT 'a', now() FROM generate_series(1, 20)"
    )
    db_outbox.settings |= {"database.table": "old", "columns.id": "id", "columns.event_type": "kind"}
    db_outbox.settings |= {"columns.payload": "body", "columns.processed_at": "done"}
    db_outbox.run("migrate")
    db.sql("INSERT INTO old (kind, done) SELECT 'a', now() FROM generate_series(1, 10)")

    for filters in ([], ["--status", "processed"]):
        listed = [int(each) for each in walk(db_outbox, *filters)]
        assert listed[:10] == list(range(30, 20, -1))
        assert sorted(listed[10:]) == list(range(1, 21))
    assert '"x1" cannot be the id' in db_outbox.run("list", "1", "x1", expect=2).stderr


@pytest.mark.parametrize("streams", [3, 5001])
def test_held_delayed_and_processed_events_are_listed_among_each_other(ops, db, streams):
    tomorrow = db.value("SELECT now() + interval '1 day'")
    done = [db.insert("a", status=1)]
    delayed = [db.insert("hook", deliver_at=tomorrow) for _ in range(3)]
    db.insert_many(streams, "hook", keys=streams, size=1200)
    done.append(db.insert("a", status=1))
    db.insert_many(streams + 12, "hook", keys=streams)
    ops.drain(TOO_LARGE, config=HOOKS, expect=1)
    held = ids_by(db, "outbox_seq", "status = 0 AND deliver_at IS NULL")
    delayed.append(db.insert("hook", deliver_at=tomorrow))
    db.insert("hook")

    assert walk(ops, "--status", "held", limit=len(held) // 3) == held
    assert walk(ops, "--status", "delayed", limit=3) == delayed
    assert walk(ops, "--status", "processed", limit=1) == done[::-1]
    assert exported(ops, "--status", "pending") == ids_by(db, "outbox_seq", "status = 0")
    assert " delayed " in ops.run("list", delayed[0]).stdout
    assert ops.json("cancel", "--status", "delayed")["changed"] == 4


@pytest.mark.kinds("stamped")
def test_an_export_has_the_processed_rows_far_above_the_stored_position(ops, db):
    db.sql("INSERT INTO outbox_messages (event_type, status) SELECT 'a', 1 FROM generate_series(1, 25000)")
    assert exported(ops, "--status", "processed") == ids_by(db, "outbox_seq DESC")


def test_a_destination_is_found_by_the_routes_of_the_relay(ops, db):
    config = """routes = ( { event_type = "debug"; drop = true; },
                           { event_type = "*"; topic = "audit"; continue = true; },
                           { event_type = "*"; match_headers = [ "region=eu-*" ];
                             topic = "t.{header.tenant}"; } );"""
    db.sql(
        """INSERT INTO outbox_messages (event_type, headers)
           SELECT CASE n WHEN 5 THEN 'debug' ELSE 'a' END,
                  jsonb_build_object('n', n, 'region', CASE n % 2 WHEN 0 THEN 'eu-1' END, 'tenant', n % 500)
           FROM generate_series(1, 2500) n ORDER BY n"""
    )
    wanted = ids_by(db, "outbox_seq", "headers->>'tenant' = '2'")

    assert walk(ops, "--destination", "t.2", "--status", "pending", limit=2, config=config) == wanted
    assert walk(ops, "--destination", "t.2", limit=2, config=config) == wanted[::-1]
    assert walk(ops, "--destination", "t.3", config=config) == []
    assert len(walk(ops, "--destination", "(dropped)", config=config)) == 1
    (event,) = ops.json("list", wanted[0], config=config)["events"]
    assert [each["destination"] for each in event["deliveries"]] == ["audit", "t.2"]
    assert ops.json("cancel", "--destination", "t.2", "--dry-run", config=config)["changed"] == 5
    assert ops.json("cancel", "--destination", "audit", "--dry-run", config=config)["changed"] == 2499


def test_a_cursor_is_only_for_its_own_list(ops, db):
    db.insert_many(3, "a")
    result = ops.run("list", "--limit", 1)
    cursor = result.stderr.split("--after ")[1].strip()

    assert len(ops.json("list", "--after", cursor)["events"]) == 2
    assert len(exported(ops, "--after", cursor)) == 2
    assert "another list" in ops.run("list", "--status", "pending", "--after", cursor, expect=2).stderr
    for bad in (cursor[:-4], "", "x", "50", "é'"):
        assert "not a whole cursor" in ops.run("list", "--after", bad, expect=2).stderr
    assert "--limit" in ops.run("list", "--export", "--limit", 1, expect=2).stderr


@pytest.mark.kinds("stamped")
def test_a_cursor_goes_on_in_its_own_outbox(ops, db):
    ops.run("migrate", settings={"database.table": "second"})
    config = 'outboxes = ( { name = "a"; }, { name = "b"; database = { table = "second"; }; } );'
    db.insert_many(3, "a")
    db.insert_many(3, "a", table="second")

    cursor = ops.json("list", "--limit", 1, config=config)["outboxes"][1]["next"]

    pages = ops.json("list", "--after", cursor, config=config)["outboxes"]
    assert [len(page["events"]) for page in pages] == [0, 2]
    lines = ops.run("list", "--export", config=config).stdout.splitlines()
    assert [json.loads(line)["outbox"] for line in lines] == list("aaabbb")


def test_an_id_is_found_with_spaces_around_it_and_refused_plainly_if_cut_short(ops, db):
    event = db.insert("a")
    padded = f"\u00a0 {event}\t\u200b\n"

    assert walk(ops, padded) == [event]
    assert ops.json("trace", padded, "--payload")["event"]["id"] == event
    for command in ("list", "trace", "cancel", "reconcile"):
        errors = ops.run(command, event[:13], settings={"kafka.brokers": "127.0.0.1:1"}, expect=2).stderr
        assert f'"{event[:13]}" cannot be the id' in errors
        assert "syntax" not in errors
    assert "not a valid pattern" in ops.run("list", "--event-type", "[z-a]", expect=2).stderr
    assert ops.run("list", "--key", "typo").stderr == "Nothing matches.\n"
    assert ops.json("cancel", padded)["changed"] == 1


@pytest.mark.kinds("stamped")
def test_an_id_that_has_spaces_is_taken_as_it_is(db_outbox, db):
    db.sql("CREATE TABLE own (id text PRIMARY KEY, kind text, body jsonb)")
    db_outbox.settings |= {"database.table": "own", "columns.id": "id", "columns.event_type": "kind"}
    db_outbox.settings |= {"columns.payload": "body", "columns.processed_at": "outbox_processed_at"}
    db_outbox.run("migrate")
    db.sql("INSERT INTO own (id, kind) VALUES ('a', 't'), (' a', 't')")
    assert [walk(db_outbox, typed) for typed in ("a", " a", "a ")] == [["a"], [" a"], ["a"]]


@pytest.mark.kinds("stamped")
def test_the_inbox_has_pages_a_filter_by_consumer_and_both_sides_of_a_conflict(db_outbox, db):
    assert "no inbox" in db_outbox.run("list", "--inbox", "--export", expect=1).stderr
    db_outbox.run("migrate", "--inbox")
    db.sql("SELECT inbox_accept('c' || n % 2, 's', n::text, 'first') FROM generate_series(1, 20) n")
    db.sql("UPDATE inbox_messages SET received_at = '2024-05-01'")
    newest = [str(n) for n in range(20, 0, -1)]

    assert walk(db_outbox, "--inbox", member="messages") == newest
    assert exported(db_outbox, "--inbox", "--consumer", "c0") == newest[::2]
    assert walk(db_outbox, "--inbox", " 3 ", "4", "--consumer", "c1", member="messages") == ["3"]

    db.sql("SELECT inbox_accept('c1', 's', '1', 'second'), inbox_accept('c1', 's', '1', NULL::text)")
    tombstone, other = db_outbox.json("list", "--inbox", "--status", "conflict")["messages"]
    hashes = [db.value("SELECT encode(sha256(%s), 'hex')", [text]) for text in (b"first", b"second")]
    assert [other["accepted"]["content_hash"], other["content_hash"]] == hashes
    assert (other["body"], other["body_note"]) == ("second", None)
    assert "only the SHA-256" in other["accepted"]["body_note"]
    assert "tombstone" in tombstone["body_note"]
    db_outbox.run("migrate")
    assert "inbox" in db_outbox.run("list", "--consumer", "c1", expect=2).stderr
