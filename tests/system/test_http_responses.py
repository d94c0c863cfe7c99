"""A response may quote the payload, so it goes with its event, and shows only beside the payload."""

import json

import pytest

from support import wait_until
from support.admin import IDLE, Admin
from support.receiver import Answer, Receiver, http_route, routes

SECRET = "4111-confidential"
QUOTE = f'no: {{"card": "{SECRET}"}}'
REPORTS = ["status", "failures", "events", "events?status=failed", "events?status=held", "changes"]


@pytest.fixture
def receiver(cleanup):
    """Quotes the payload, in the status that the payload asks for."""
    server = cleanup.enter_context(Receiver())
    server.answer = lambda request: Answer(
        request.json()["status"], f'no: {{"card": "{request.json()["card"]}"}}'.encode()
    )
    return server


@pytest.fixture
def config(receiver):
    return routes(
        http_route(receiver.url, "once", "erp", max_attempts=1), http_route(receiver.url, "again", "crm")
    )


def refuse_events(outbox, db, config, status):
    """Leaves events that are failed, held, backing off, and waiting for a receiver; returns one of each."""
    payload = {"card": SECRET, "status": status}
    failed, held = db.insert("once", "a", payload), db.insert("once", "a", payload)
    retrying = [db.insert("again", f"key-{n}", payload) for n in range(4)]
    with outbox.start(
        {"retry.backoff": "1h", "retry.max_backoff": "1h", "publisher.workers": 1}, config=config
    ):
        wait_until(lambda: db.count("retry_count > 0") == 5, "the refusals")
        waiting = db.insert("again", "later", payload)
        wait_until(lambda: outbox.json("trace", waiting, config=config)["event"]["waits_for"], "it to wait")
    assert db.row(failed)["error_message"].endswith(f": {QUOTE}")
    return failed, held, retrying[0], waiting


def tables_that_quote(db):
    tables = [name for (name,) in db.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    return {name for name in tables if db.count("strpos(t::text, %s) > 0", [SECRET], table=f"{name} t")}


@pytest.mark.parametrize("status", [422, 500, 307])
def test_a_response_shows_only_beside_the_payload(new_outbox, db, config, status):
    outbox = new_outbox(db)
    events = refuse_events(outbox, db, config, status)
    admin = Admin(outbox, IDLE, config)

    for command in [["status"], ["list"], *(["trace", event] for event in events)]:
        for form in [], ["--json"]:
            shown = outbox.run(*command, *form, config=config).stdout
            assert SECRET not in shown, command
            assert f"HTTP {status}" in shown or command[-1] == events[-1], command
    for path in [*REPORTS, *(f"trace/{event}" for event in events)]:
        assert SECRET not in json.dumps(admin.api(path)), path

    failed = events[0]
    event = admin.api(f"events/{failed}")
    assert (event["error"], SECRET in event["payload"]) == (db.row(failed)["error_message"], True)
    assert outbox.json("trace", failed, "--payload", config=config)["event"] == event
    assert outbox.run("trace", failed, "--payload", config=config).stdout.count(SECRET) == 2


@pytest.mark.parametrize("action", ["retry", "cancel", "replay", None])
def test_a_response_lives_no_longer_than_its_event(new_outbox, db, config, action):
    outbox = new_outbox(db)
    failed, *_ = refuse_events(outbox, db, config, 500)
    if action == "replay":
        db.sql("UPDATE outbox_messages SET status = 1, processed_at = now() WHERE id = %s", [failed])
    if action:
        outbox.run(action, failed, config=config)
        [change] = outbox.json("trace", failed, config=config)["changes"]
        assert (change["action"], change["old_error"]) == (action, "HTTP 500")

    assert tables_that_quote(db) == {"outbox_messages"}
    db.sql("DELETE FROM outbox_messages")
    assert tables_that_quote(db) == set()


def test_failures_that_differ_only_in_the_response_are_one_cause(new_outbox, db, config):
    outbox = new_outbox(db)
    for n, status in enumerate([422, 422, 422, 409]):
        db.insert("once", f"key-{n}", {"card": f"card-{n}", "status": status})
    outbox.drain(config=config, expect=1)
    admin = Admin(outbox, IDLE, config)

    causes = admin.api("failures")["causes"]
    assert [(cause["error"], cause["events"]) for cause in causes] == [("HTTP 422", 3), ("HTTP 409", 1)]
    assert admin.api("retry", {"error": causes[0]["error"], "dry_run": True})["changed"] == 3
    assert outbox.json("retry", "--error", "card-1", config=config)["changed"] == 1


@pytest.mark.parametrize("error", ["no HTTP answer: refused", "HTTP headers: too many", "two\nlines: x", ""])
def test_other_errors_are_shown_and_recorded_whole(new_outbox, db, error):
    outbox = new_outbox(db)
    event = db.insert("a", status=2, error_message=error)
    assert outbox.json("list")["events"][0]["error"] == error
    outbox.run("cancel", event)
    assert outbox.json("trace", event)["changes"][0]["old_error"] == error


@pytest.mark.parametrize("status", [500, 307])
def test_migrate_removes_the_responses_that_the_release_kept(new_outbox, new_release, db, config, status):
    release = new_release(db)
    failed, _, retrying, _ = refuse_events(release, db, config, status)
    other = db.insert("once", status=2, error_message="too large: 9 MB")
    release.run("cancel", retrying, other, config=config)
    assert tables_that_quote(db) == {"outbox_messages", "outbox_messages_changes", "outbox_messages_lanes"}
    error = db.row(failed)["error_message"]

    outbox = new_outbox(db)
    assert tables_that_quote(db) == {"outbox_messages"}
    assert db.row(failed)["error_message"] == error
    assert outbox.json("status")["holds"][0]["cause"] == error.partition(":")[0]
    recorded = dict(db.sql("SELECT event_id, old_error FROM outbox_messages_changes"))
    assert recorded == {retrying: error.partition(":")[0], other: "too large: 9 MB"}
