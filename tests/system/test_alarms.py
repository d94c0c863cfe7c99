"""Alarms: once across all instances, a burst as one message, and again when they clear."""

import pytest

from support import stays, wait_until
from support.receiver import Answer, Receiver

pytestmark = pytest.mark.embedded
ILLEGAL_TOPIC = "no <!channel> topic"


@pytest.fixture
def webhook(outbox, cleanup):
    receiver = cleanup.enter_context(Receiver())
    outbox.settings |= {"alarm.url": f"{receiver.url}?secret=hush", "retry.max_attempts": 1}
    return receiver


def heard(webhook):
    return [(each.json()["alarm"], each.json()["state"]) for each in webhook.accepted]


def logged(instances, text):
    return [line for each in instances for line in each.log.splitlines() if text in line]


@pytest.mark.concurrent
def test_a_burst_of_failures_on_three_instances_is_one_alarm_and_one_all_clear(outbox, db, webhook):
    instances = [outbox.start({"alarm.max_age": "10s"}) for _ in range(3)]
    wait_until(lambda: db.value("SELECT count(DISTINCT instance) FROM outbox_messages_leases") == 3)

    with db.connect() as gate:  # opens for all three at once, when the burst is complete
        gate.execute("LOCK TABLE outbox_messages_alarms")
        db.insert_many(60, ILLEGAL_TOPIC, keys=60)
        wait_until(lambda: db.count("status = 2") == 60, "the failures")
    message = webhook.wait_for(1)[0].json()
    assert (message["failed"], message["held_streams"]) == (60, 60)
    assert message["text"].endswith("outbox_messages: 60 events have failed, and 60 streams are held")
    assert "topic" in message["cause"]
    stays(lambda: len(webhook.requests) == 1, "one message", seconds=1.5)
    outbox.run("cancel", "--status", "failed")
    webhook.wait_for(2)
    for instance in instances:
        instance.stop()
    assert heard(webhook) == [("failed_events", "firing"), ("failed_events", "cleared")]
    [fired] = logged(instances, "alarm failed_events is firing")
    assert "error" in fired.lower()
    assert len(logged(instances, "alarm failed_events has cleared")) == 1


def test_a_restart_repeats_no_alarm_and_an_old_failure_hides_no_new_one(outbox, db, webhook):
    outbox.settings["alarm.max_age"] = "2s"
    db.insert(ILLEGAL_TOPIC)
    first = outbox.start()
    webhook.wait_for(1)
    first.stop()

    outbox.start()
    stays(lambda: len(webhook.requests) == 1, "one message", seconds=2)
    db.insert(ILLEGAL_TOPIC)
    assert [each.json()["failed"] for each in webhook.wait_for(2)] == [1, 2]


def test_an_old_event_raises_an_alarm_that_a_refusing_webhook_gets_later(outbox, db, kafka, webhook):
    topic = kafka.topic()
    webhook.answer = lambda _: Answer(503)
    outbox.run("pause")
    db.insert(topic)
    db.insert(topic, created_at="2020-01-01", deliver_at="2999-01-01")
    instances = [outbox.start({"alarm.max_age": "1s"}) for _ in range(2)]

    wait_until(lambda: logged(instances, "calling alarm.url"), "the refusal")
    webhook.answer = lambda _: Answer()
    [request] = wait_until(lambda: webhook.accepted, "a second try")
    assert request.body == webhook.requests[0].body
    assert request.json()["cause"] == "publishing is paused"
    assert 1 < request.json()["oldest_age_seconds"] < 600
    outbox.run("resume")
    wait_until(lambda: len(webhook.accepted) == 2, "the all-clear")
    assert heard(webhook) == [("old_events", "firing"), ("old_events", "cleared")]
    assert len(logged(instances, "alarm old_events is firing")) == 1
    assert not logged(instances, "hush")
    outbox.verify()


def test_a_failure_is_logged_even_if_its_instance_died_and_no_webhook_is_set(outbox, db):
    db.insert(ILLEGAL_TOPIC)
    with db.connect() as gate:
        gate.execute("LOCK TABLE outbox_messages_alarms")
        first = outbox.start({"retry.max_attempts": 1})
        wait_until(lambda: db.count("status = 2"), "the failure")
        first.kill()

    outbox.start().wait_log("alarm failed_events is firing: 1 event has failed")
