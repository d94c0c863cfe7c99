"""`status`, `list`, `trace` and `reconcile` with fan-out, dropped events and dead letters."""

import pytest

from support import unique, wait_until
from support.receiver import Answer, http_route, routes

pytestmark = pytest.mark.kinds("stamped", "append-only")


def to_topic(topic, event_type="hook", more=""):
    return f'{{ event_type = "{event_type}"; topic = "{topic}"; {more} }}'


def by_destination(rows, *members):
    return {row["destination"]: tuple(row[name] for name in members) for row in rows}


def brokers(trace):
    return [(line["name"], line["answer"]) for line in trace["boundaries"] if line["boundary"] == "broker"]


def test_an_event_counts_once_in_the_totals_and_for_each_of_its_destinations(outbox, db, kafka, receiver):
    audit, absent = kafka.topic(), unique("absent")
    config = routes(
        to_topic(audit, more="continue = true;"),
        to_topic(absent, more="continue = true;"),
        *(
            http_route(receiver.url, name=name, max_attempts=1, **{"continue": True})
            for name in ("erp", "crm")
        ),
    )
    receiver.answer = lambda _: Answer(422, b"a secret")
    failed, *behind = (db.insert("hook", "k") for _ in range(4))
    assert [each["backlog"] for each in outbox.json("status", config=config)["destinations"]] == [4] * 4

    outbox.drain(config=config, expect=1)

    status = outbox.json("status", config=config)
    assert (status["backlog"], status["held"], status["failed"], status["held_streams"]) == (4, 3, 1, 2)
    assert by_destination(status["destinations"], "backlog", "held", "failed") == {
        absent: (4, 0, 0),
        "erp": (3, 3, 1),
        "crm": (3, 3, 1),
    }
    assert [(each["destination"], each["events"]) for each in status["waiting"]] == [(absent, 4)]

    def listed(*filters):
        return [event["id"] for event in outbox.json("list", *filters, config=config)["events"]]

    assert listed("--status", "held", "--limit", 2) == behind[:2]
    assert listed("--status", "failed") == listed("--status", "failed", "--destination", audit) == [failed]
    assert listed("--status", "pending", "--destination", "crm") == behind
    trace = outbox.json("trace", failed, config=config)
    assert trace["event"]["holds_back"] == 3
    assert by_destination(trace["event"]["deliveries"], "status", "error") == {
        audit: ("processed", None),
        absent: ("pending", None),
        "erp": ("failed", "HTTP 422"),
        "crm": ("failed", "HTTP 422"),
    }
    assert dict(brokers(trace)) == {audit: "yes", absent: "no", "erp": "unknown", "crm": "unknown"}
    deliveries = outbox.json("trace", behind[0], config=config)["event"]["deliveries"]
    assert by_destination(deliveries, "held_by") == {
        audit: (None,),
        absent: (None,),
        "erp": (failed,),
        "crm": (failed,),
    }
    assert len(outbox.run("list", failed, config=config).stdout.splitlines()) == 5
    assert "Its destinations:" in outbox.run("trace", failed, config=config).stdout


def test_a_drain_sends_a_failed_event_to_its_other_destinations(outbox, db, kafka, receiver):
    topic = kafka.topic()
    config = routes(to_topic(topic, more="continue = true;"), http_route(receiver.url, max_attempts=1))
    receiver.answer = lambda _: Answer(422)
    event = db.insert("hook", "k")
    outbox.run("pause", "--destination", topic)
    assert f"waiting for {topic}: paused" in outbox.drain(config=config, expect=1).stderr
    assert outbox.json("status", config=config)["oldest_age_seconds"] > 0
    outbox.run("resume")

    assert f"{event}: HTTP 422" in outbox.drain(config=config, expect=1).stderr

    assert dict(brokers(outbox.json("trace", event, config=config)))[topic] == "yes"


def test_dropped_events_and_dead_letters_are_found_and_not_missing(outbox, db, kafka, receiver):
    dead = kafka.topic()
    config = routes(
        '{ event_type = "debug"; drop = true; }',
        http_route(receiver.url, max_attempts=1, dead_letter_topic=dead, format="cloudevents-structured"),
    )
    receiver.answer = lambda _: Answer(422)
    dropped, letter = db.insert("debug"), db.insert("hook", "k")
    outbox.drain(config=config)

    def listed(*filters):
        events = outbox.json("list", *filters, config=config)["events"]
        return [(event["id"], event["dropped"], event["dead_lettered"]) for event in events]

    assert listed("--status", "dead-lettered") == listed("--destination", "erp") == [(letter, False, True)]
    assert listed("--status", "processed") == [(letter, False, True), (dropped, True, False)]
    assert "a route dropped it" in outbox.run("trace", dropped, config=config).stdout
    trace = outbox.json("trace", letter, config=config)
    assert brokers(trace) == [("erp", "no"), (dead, "yes")]
    assert "and the row's key and value" in trace["boundaries"][2]["evidence"]
    result = outbox.json("reconcile", config=config)
    assert [result[name] for name in ("checked", "present", "dropped", "dead_lettered")] == [2, 1, 1, 1]
    assert outbox.json("reconcile", "--status", "dead-lettered", config=config)["checked"] == 1


def test_reconcile_repairs_only_the_destinations_that_lack_an_event(outbox, db, kafka):
    kept, *lost = topics = [kafka.topic() for _ in range(3)]
    config = routes(*(to_topic(topic, more="continue = true;") for topic in topics))
    event = db.insert("hook", "k")
    outbox.drain(config=config)
    assert outbox.json("reconcile", config=config)["present"] == 3
    for topic in lost:
        kafka.delete_topic(topic)

    assert outbox.json("trace", event, config=config, expect=1)["missing"]
    assert outbox.json("reconcile", "--destination", kept, config=config)["checked"] == 1
    result = outbox.json("reconcile", "--repair", config=config)

    assert (result["missing"], result["repaired"]) == (2, 2)
    deliveries = outbox.json("list", config=config)["events"][0]["deliveries"]
    assert by_destination(deliveries, "status") == {kept: ("processed",)} | dict.fromkeys(lost, ("pending",))


def test_an_erased_row_is_neither_compared_nor_missing(outbox, db, kafka):
    topic = kafka.topic()
    event = db.insert(topic, "k")
    outbox.drain()
    outbox.run("erase", event)
    assert "the row is erased" in outbox.json("trace", event)["boundaries"][1]["evidence"]
    kafka.delete_topic(topic)
    assert outbox.json("reconcile")["unknown"] == 1


@pytest.mark.kinds("stamped")
def test_status_gives_the_rate_of_each_destination(outbox, db, receiver):
    config = routes(*(http_route(receiver.url, name=name, **{"continue": True}) for name in ("erp", "crm")))
    outbox.run("pause", "--destination", "crm")
    outbox.start(config=config)

    def rates():
        db.insert("hook")
        found = by_destination(outbox.json("status", config=config)["destinations"], "rate")
        return found["erp"][0] > 0 and found if "erp" in found else None

    assert wait_until(rates, "a rate")["crm"] == (0,)
