"""What `status` says is stuck and how to mend it, and each destination's figures."""

import shlex

import pytest

from support import wait_until
from support.receiver import Answer, http_route, routes

pytestmark = pytest.mark.kinds("stamped", "append-only")

TOO_LARGE = {"publisher.max_event_size": "1kB", "retry.max_attempts": 1}


@pytest.fixture
def ops(db_outbox, table_kind):
    db_outbox.migrate(table_kind)
    return db_outbox


def by_name(status, *members):
    return {each["destination"]: tuple(each[name] for name in members) for each in status["destinations"]}


def wait_status(ops, condition, **options):
    return wait_until(lambda: condition(status := ops.json("status", **options)) and status, "the status")


def kinds(status):
    return [cause["kind"] for cause in status["causes"]]


def test_each_command_mends_its_cause_until_none_is_left(ops, db, receiver):
    config = routes(*(http_route(receiver.url, name, name, max_attempts=1) for name in ("erp", "crm")))
    receiver.answer = lambda _: Answer(422, b"a secret")
    failed = db.insert("erp", "k")
    followers = [db.insert("erp", "k") for _ in range(4)]
    ops.run("pause", "--destination", "crm", "--reason", "their upgrade")
    db.insert("crm")
    assert kinds(ops.json("status", config=config)) == ["no_instance", "paused"]
    ops.start(config=config)

    status = wait_status(ops, lambda status: status["held"] == 4, config=config)

    failure, pause = status["causes"]
    assert (failure["severity"], failure["why"], failure["events"]) == ("problem", "HTTP 422", 1)
    assert "holding back 4 events" in failure["what"]
    assert (pause["severity"], pause["since"]) == ("warning", status["pauses"][0]["since"])
    assert by_name(status, "backlog", "held", "failed", "last_error", "paused") == {
        "erp": (4, 4, 1, "HTTP 422", False),
        "crm": (1, 0, 0, None, True),
    }
    text = ops.run("status", config=config).stdout
    assert "run: outbox retry --destination erp" in text
    assert "their upgrade" in text
    assert "secret" not in text + str(status)
    assert ops.json("trace", failed, config=config)["event"]["holds_back"] == 4
    assert ops.json("trace", followers[0], config=config)["event"]["holds_back"] == 0

    receiver.answer = lambda _: Answer()
    for cause in status["causes"]:
        ops.run(*shlex.split(cause["command"])[1:], config=config)
    db.wait_processed()
    wait_status(ops, lambda status: status["causes"] == [], config=config)


def test_a_waiting_destination_counts_the_events_that_come_while_all_is_paused(ops, db, receiver):
    config = routes(http_route(receiver.url, max_attempts=1000))
    receiver.answer = lambda _: Answer(503)
    db.insert_many(33, "hook")
    ops.start(config=config)
    status = wait_status(ops, lambda s: db.entries() == 33 and kinds(s) == ["waiting"], config=config)
    assert "HTTP 503" in status["causes"][0]["why"]

    ops.run("pause")
    wait_status(ops, lambda status: [each["events"] for each in status["waiting"]] == [33], config=config)
    ops.instances[0].stop()
    ops.start(config=config)
    db.insert_many(100, "hook")
    db.insert("other")

    status = wait_status(ops, lambda status: kinds(status) == ["paused"], config=config)
    assert [(each["destination"], each["events"]) for each in status["waiting"]] == [("erp", 133)]
    assert by_name(status, "backlog", "paused") == {"erp": (133, True), "other": (1, True)}
    assert (status["causes"][0]["events"], status["causes"][0]["command"]) == (134, "outbox resume")


@pytest.mark.kinds("stamped")
def test_events_count_for_their_destination_wherever_they_are_listed(ops, db, receiver):
    config = routes(
        http_route(receiver.url, on_failure="continue", max_attempts=1), '{ event_type = "x"; drop = true; }'
    )
    db.insert_many(3, "hook", size=1200)
    db.insert("hook", deliver_at=db.value("SELECT now() + interval '1 day'"))
    ops.drain(TOO_LARGE, config=config, expect=1)
    db.insert("it's", status=2, error_message="by hand")
    db.insert("old", created_at=db.value("SELECT now() - interval '2 hours'"))
    db.insert("x")

    status = ops.json("status", config=config)

    assert by_name(status, "backlog", "failed") == {"erp": (0, 3), "it's": (0, 1), "old": (1, 0)}
    assert 7200 <= by_name(status, "oldest_age_seconds")["old"][0] < 7500
    commands = {cause["why"]: cause["command"] for cause in status["causes"]}
    assert shlex.split(commands["by hand"]) == ["outbox", "retry", "--destination", "it's"]


def test_a_condition_comes_first_and_a_late_event_is_a_problem(ops, db, receiver):
    config = routes(http_route(receiver.url))
    receiver.answer = receiver.hold
    db.insert("hook", created_at=db.value("SELECT now() - interval '2 hours'"))
    ops.start(config=config)
    status = wait_status(ops, lambda status: kinds(status) == ["late"], config=config)
    assert (status["causes"][0]["severity"], status["causes"][0]["destination"]) == ("problem", "erp")
    receiver.released.set()

    db.sql("ALTER SEQUENCE outbox_messages_seq CACHE 10")
    status = ops.json("status", config=config)
    cause, finding = status["causes"][0], status["findings"][0]
    assert (cause["kind"], cause["what"], cause["remedy"]) == (
        "condition",
        finding["message"],
        finding["hint"],
    )


@pytest.mark.kinds("stamped")
def test_a_long_queue_does_not_hide_a_destination_that_began_to_wait_later(ops, db, receiver):
    config = routes(*(http_route(receiver.url, name, name) for name in ("erp", "crm")))
    for name in ("erp", "crm"):
        ops.run("pause", "--destination", name)
    db.insert_many(51_250, "erp")
    db.insert("no-broker")
    db.insert_many(9_000, "crm")
    ops.start(config=config)
    wait_until(lambda: db.count(table="outbox_messages_lanes") == 60_251, "all to be parked")

    status = wait_status(ops, lambda status: "waiting" in kinds(status), config=config)

    assert status["estimated"]
    assert {each["destination"]: each["events"] for each in status["waiting"]} == pytest.approx(
        {"erp": 51_000, "crm": 9_000, "no-broker": 1}, rel=0.1
    )


def test_an_event_that_fails_at_a_route_that_drops_is_a_cause(ops, db, receiver):
    config = routes('{ event_type = "*"; match_headers = [ "a=b" ]; drop = true; }', http_route(receiver.url))
    db.insert("hook", headers="5")
    ops.drain({"retry.max_attempts": 1}, config=config, expect=1)
    assert kinds(ops.json("status", config=config)) == ["no_instance", "failed"]
