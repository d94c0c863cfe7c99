"""A change does what was confirmed, does it once, and says what it did."""

import json

import pytest

from support import wait_until
from support.admin import BEARER, IDLE, Admin

PENDING, PROCESSED, FAILED, CANCELLED = range(4)
CHANGES = "outbox_messages_changes"


@pytest.fixture
def ops(db_outbox, table_kind):
    db_outbox.migrate(table_kind)
    return db_outbox


def stop_at_the_record(db, where="true"):
    """Has changes wait as they record such a row, until the returned connection ends."""
    gate = db.connect()
    gate.execute("SELECT pg_advisory_xact_lock(1)")
    db.sql(f"""CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$
               BEGIN SET LOCAL lock_timeout = 0; PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END $$;
               CREATE TRIGGER gate BEFORE INSERT ON {CHANGES}
               FOR EACH ROW WHEN ({where}) EXECUTE FUNCTION gate()""")
    return gate


def wait_blocked(db, count):
    blocked = "datname = current_database() AND wait_event_type = 'Lock'"
    wait_until(lambda: db.count(blocked, table="pg_stat_activity") == count, f"{count} to wait")


def answer(command, expect=0):
    command.wait(expect)
    return json.loads(command.stdout)


@pytest.mark.kinds
@pytest.mark.parametrize(
    ("command", "status"), [("retry", FAILED), ("cancel", PENDING), ("replay", PROCESSED)]
)
def test_nothing_changes_unless_the_expected_number_matches(ops, db, command, status):
    def insert():
        """On an append-only table, only an event that was set aside can have failed."""
        event = db.insert("a")
        ops.run("cancel", event)
        table = "outbox_messages_aside" if db.kind == "append-only" else "outbox_messages"
        db.sql(f"UPDATE {table} SET status = %s WHERE id = %s", [status, event])
        db.sql(f"DELETE FROM {CHANGES}")

    for _ in range(3):
        insert()
    confirmed = ops.json(command, "--since", "1h", "--dry-run")["matched"]
    insert()

    refusal = ops.json(command, "--since", "1h", "--expect", confirmed, expect=1)

    assert (refusal["refused"], refusal["matched"], refusal["changed"]) == (True, 4, 0)
    assert (
        "Nothing changed: 4 events match, not the 5 expected."
        in ops.run(command, "--all", "--expect", 5, expect=1).stdout
    )
    assert ops.json(command, "--all", "--expect", 4, "--dry-run")["changed"] == 4
    assert (db.count(f"status = {status}"), db.count(table=CHANGES)) == (4, 0)
    assert ops.json(command, "--since", "1h", "--expect", 4)["changed"] == 4
    assert db.count(f"status = {status}") == 0


def test_what_was_counted_is_what_changes_while_more_come_to_match(ops, db):
    counted = [db.insert("a", status=FAILED) for _ in range(1000)]
    not_yet_failed = db.insert("a")
    gate = stop_at_the_record(db)
    retry = ops.start(args=["retry", *counted, not_yet_failed, "--expect", 1000, "--json"])
    wait_blocked(db, 1)
    db.sql("UPDATE outbox_messages SET status = 2 WHERE id = %s", [not_yet_failed])
    gate.close()

    result = answer(retry, 1)

    assert (result["changed"], result["skipped"], db.row(not_yet_failed)["status"]) == (1000, 1, FAILED)


def test_a_count_is_of_one_outbox(cli, db):
    config = f"""database = {{ url = "{db.url}"; }};
                 outboxes = ( {{ name = "a"; database = {{ table = "a"; }}; }},
                              {{ name = "b"; database = {{ table = "b"; }}; }} );"""
    cli.run("migrate", config=config)
    command = ["cancel", "--all", "--expect", 0, "--outbox"]
    assert "--expect` is for one outbox" in cli.run(*command, "*", config=config, expect=2).stderr
    cli.run(*command, "a", config=config)


@pytest.mark.kinds
def test_a_replay_that_is_asked_for_twice_sends_once(outbox, db, kafka):
    topic = kafka.topic(partitions=1)
    event = db.insert(topic)
    outbox.drain()
    first = outbox.json("replay", event, "--request-id", "r1")
    outbox.drain()
    second = outbox.json("replay", event, "--request-id", "r1")
    outbox.drain()

    assert (first["changed"], first["repeated"]) == (1, False)
    assert second == first | {"repeated": True}
    assert len(kafka.read(topic)) == 2
    assert "came before" in outbox.run("replay", event, "--request-id", "r1").stdout
    assert not outbox.json("replay", event, "--request-id", "r2")["repeated"]
    assert not outbox.json("cancel", event, "--request-id", "r2")["repeated"]


def test_a_request_that_changed_nothing_does_not_act_when_it_comes_again(ops, db):
    assert "Nothing changed" in ops.run("retry", "--all", "--request-id", "r").stdout
    db.insert("a", status=FAILED)
    assert ops.json("retry", "--all", "--request-id", "r", "--dry-run")["changed"] == 1
    again = ops.json("retry", "--all", "--request-id", "r")
    assert (again["repeated"], again["changed"], again["change"], db.count("status = 2")) == (
        True,
        0,
        None,
        1,
    )


def test_of_two_requests_that_overlap_one_acts_and_both_get_its_answer(ops, db):
    db.insert("a", status=FAILED)
    gate = stop_at_the_record(db)
    command = ["retry", "--all", "--request-id", "r", "--json"]
    first = ops.start(args=command)
    wait_blocked(db, 1)
    db.insert("a", status=FAILED)
    second = ops.start(args=command)
    wait_blocked(db, 2)
    gate.close()

    answers = sorted((answer(first), answer(second)), key=lambda each: each["repeated"])

    assert answers[1] == answers[0] | {"repeated": True}
    assert not answers[0]["repeated"]
    assert db.count("status = 0") == db.count(table=CHANGES) == answers[0]["changed"]


def test_the_repeat_of_an_interrupted_request_says_how_far_that_came(ops, db):
    db.insert_many(1500, "a")
    stop_at_the_record(db, "NEW.place > 1000")
    command = ["cancel", "--all", "--request-id", "r"]
    first = ops.start(args=command)
    wait_blocked(db, 1)
    first.kill()

    again = ops.json(*command, expect=1)

    assert (again["repeated"], again["finished"], again["changed"]) == (True, False, 1000)
    assert "interrupted" in again["message"]
    assert db.count("status = 3") == 1000


def test_a_bulk_change_is_one_line_that_opens_to_its_events(ops, db):
    db.insert_many(2300, "a")
    db.sql(f"INSERT INTO {CHANGES} (action, changed_by, event_id) VALUES ('retry', 'an older version', 'x')")
    change = ops.json("cancel", "--all", "--reason", "stale")["change"]
    ops.run("retry", "--all", "--request-id", "changes nothing")
    ops.run("pause")
    admin = Admin(ops, IDLE)

    def read(path, member, limit):
        pages = [admin.api(f"{path}?limit={limit}")]
        while pages[-1]["next"]:
            pages.append(admin.api(f"{path}?limit={limit}&after={pages[-1]['next']}"))
        return [item for page in pages for item in page[member]]

    lines = read("changes/grouped", "lines", 1)
    assert [(each["action"], each["count"]) for each in lines] == [
        ("pause", 1),
        ("cancel", 2300),
        ("retry", 1),
    ]
    assert (lines[1]["change"], lines[1]["reason"]) == (change, "stale")
    events = [(each["id"],) for each in read(f"changes/{change}", "changes", 700)]
    assert sorted(events) == db.sql('SELECT id::text COLLATE "C" FROM outbox_messages ORDER BY 1')
    assert [each["id"] for each in read(f"changes/{lines[2]['change']}", "changes", 1)] == ["x"]
    assert [each["action"] for each in admin.api("changes?limit=3")["changes"]] == [
        "pause",
        "cancel",
        "cancel",
    ]
    assert admin.request(f"/api/changes/{change + 1}", BEARER).status == 404
    assert admin.request("/api/changes/grouped?after=x", BEARER).status == 400


def test_a_late_copy_of_a_pause_does_not_undo_the_resume(ops):
    ops.run("pause", "--request-id", "r")
    ops.run("resume")
    assert ops.json("pause", "--request-id", "r")["repeated"]
    assert ops.json("status")["pauses"] == []
    assert "request's id" in ops.run("pause", "--request-id", "", expect=2).stderr


@pytest.mark.kinds
def test_pausing_a_mistyped_destination_warns_with_the_nearest_name(ops, db):
    config = 'routes = ( { event_type = "stock.*"; name = "warehouse"; url = "http://127.0.0.1:9/"; } );'
    db.insert("orders")
    db.insert("old", status=PROCESSED, published_topic="payments")

    for typed, meant in (("ordres", "orders"), ("paymnets", "payments"), ("warehose", "warehouse")):
        assert f'Did you mean "{meant}"?' in ops.run("pause", "--destination", typed, config=config).stderr
        assert ops.json("pause", "--destination", meant, "--dry-run", config=config)["warning"] is None
    far = ops.json("pause", "--destination", "telescope")
    assert (far["changed"], far["nearest"]) == (True, None)
    assert "No route or recent event" in far["warning"]
    assert ops.json("resume", "--destination", "telescop")["nearest"] == "telescope"
    assert len(ops.json("status")["pauses"]) == 4


def test_a_destination_can_be_paused_while_the_table_is_locked(ops, db):
    db.connect().execute("LOCK TABLE outbox_messages")
    assert ops.json("pause", "--destination", "orders")["changed"]


def test_resuming_everything_names_the_pauses_that_end_beforehand_and_afterwards(ops):
    ops.run("pause", "--destination", "orders", "--reason", "moving")
    ops.run("pause")
    both = "the pause of everything and the pause of orders."

    assert f"That would end {both}" in ops.run("resume", "--dry-run").stdout
    assert "still waits" in ops.run("resume", "--destination", "orders", "--dry-run").stdout
    result = ops.json("resume")

    assert result["message"] == f"Resumed publishing. That ended {both}"
    assert [(each["destination"], each["reason"]) for each in result["ended"]] == [
        (None, None),
        ("orders", "moving"),
    ]
    assert "Nothing changed" in ops.run("resume").stdout
