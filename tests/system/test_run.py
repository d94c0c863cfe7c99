"""How `outbox run` starts and ends."""

import signal

import pytest

from support import stays
from support.receiver import Receiver, http_route, routes


@pytest.mark.embedded
def test_drain_of_an_empty_table_succeeds_and_prints_no_data(outbox):
    assert outbox.drain().stdout == ""


@pytest.mark.concurrent
@pytest.mark.embedded
def test_drain_sends_what_is_due_and_leaves_the_rest(outbox, db, kafka):
    topic = kafka.topic()
    later = db.insert(topic, "key-1", deliver_at=db.value("SELECT now() + interval '1 hour'"))
    db.insert_many(5000, topic)
    outbox.drain()
    outbox.drain()
    assert db.row(later)["status"] == 0
    assert len(outbox.verify(duplicates=False).messages) == 5000


def test_drain_fails_and_names_a_missing_topic(outbox, db, kafka):
    missing = kafka.topic(create=False)
    db.insert(missing)
    db.insert(kafka.topic())
    assert missing in outbox.drain(expect=1).stderr
    assert db.sql("SELECT status, retry_count FROM outbox_messages ORDER BY 1") == [(0, 0), (1, 0)]


@pytest.mark.embedded
@pytest.mark.parametrize("max_attempts", [1, 3])
def test_drain_fails_and_names_a_bad_event(outbox, db, kafka, max_attempts):
    db.insert("no such topic")
    db.insert(kafka.topic())
    result = outbox.drain({"retry.max_attempts": max_attempts, "retry.backoff": "5m"}, expect=1)
    assert "no such topic" in result.stderr
    assert db.count("status = 1") == 1


@pytest.mark.embedded
def test_drain_fails_when_a_server_is_away(outbox, db, kafka, kafka_proxy):
    event = db.insert(kafka.topic())
    kafka_proxy.refuse()
    for settings in ({"kafka.brokers": kafka_proxy.address}, {"database.url": db.url_with(kafka_proxy.port)}):
        assert str(kafka_proxy.port) in outbox.drain(settings, expect=1).stderr
    assert (db.row(event)["status"], db.row(event)["retry_count"]) == (0, 0)


@pytest.mark.embedded
def test_drain_outlasts_failed_looks_at_the_table_while_workers_are_busy(new_outbox, db, cleanup):
    """In life the look times out, over a long history that the workers have yet to cross."""
    receiver = cleanup.enter_context(Receiver())
    receiver.answer = receiver.hold
    outbox = new_outbox(db)
    event = db.insert("hook")
    config = routes(http_route(receiver.url, timeout="1m"))
    instance = outbox.start(config=config, args=("run", "--drain"))
    receiver.wait_for(1)
    db.sql("ALTER TABLE outbox_messages RENAME published_topic TO hidden")
    stays(lambda: instance.running and "stopping" not in instance.log, "the drain going on", 13)
    db.sql("ALTER TABLE outbox_messages RENAME hidden TO published_topic")
    receiver.released.set()
    instance.wait()
    assert db.row(event)["status"] == 1


@pytest.mark.embedded
def test_run_never_migrates(db, kafka, new_outbox):
    assert "outbox migrate" in new_outbox(db, kafka, migrate=False).drain(expect=1).stderr
    assert db.value("SELECT to_regclass('outbox_messages')") is None


@pytest.mark.concurrent
@pytest.mark.embedded
def test_an_interrupt_stops_it_cleanly_and_no_payload_was_logged(outbox, db, kafka):
    db.insert(kafka.topic(), "key", '"confidential"')
    db.insert("no such topic", "key", '"confidential"')
    instance = outbox.start({"log.level": "debug", "retry.max_attempts": 1})
    db.wait_processed()
    instance.signal(signal.SIGINT)
    instance.wait()
    assert "confidential" not in instance.log
    assert db.count(table="outbox_messages_leases") == 0


@pytest.mark.embedded
def test_a_disabled_instance_publishes_and_purges_nothing_and_takes_no_share(outbox, db, kafka):
    topic = kafka.topic()
    db.insert(topic, status=1, created_at="2001-01-01", processed_at="2001-01-01")
    db.insert_many(100, topic)
    outbox.start({"publisher.enabled": False, "retention.interval": "1s"}).wait_log(".")
    stays(lambda: (db.count(), db.count("status = 0 AND locked_by IS NULL")) == (101, 100), seconds=2)
    assert kafka.read(topic) == []

    outbox.drain({"retention.processed": "forever"})
    assert len(kafka.read(topic)) == 100
