"""Events that cannot be delivered: attempts, failed rows and held streams."""

import random
import re
from itertools import pairwise

import pytest

from support import stays, wait_until

pytestmark = pytest.mark.kinds("stamped", "append-only")

QUICK_RETRIES = {"retry.backoff": "100ms", "retry.max_backoff": "200ms"}
TOO_LARGE = b"x" * 20_000
SMALL_EVENTS = {"publisher.max_event_size": "10kB"}


def wait_failed(db, event):
    wait_until(lambda: db.row(event)["status"] == 2, "the event to fail")
    return db.row(event)


@pytest.mark.parametrize(
    ("settings", "env", "topic_config"),
    [
        pytest.param(SMALL_EVENTS, {}, {}, id="max_event_size", marks=pytest.mark.embedded),
        pytest.param({}, {"OUTBOX_KAFKA_PROPERTY_MESSAGE_MAX_BYTES": "10000"}, {}, id="client"),
        pytest.param({}, {}, {"max.message.bytes": 10_000}, id="topic"),
    ],
)
def test_an_oversized_event_fails_alone_and_holds_its_stream(outbox, db, kafka, settings, env, topic_config):
    topic = kafka.topic(partitions=1, config=topic_config)
    db.insert_many(500, topic, keys=50)
    oversized = db.insert(topic, "key-7", payload_bytes=random.Random(1).randbytes(20_000))
    db.insert_many(500, topic, keys=50)
    outbox.start(QUICK_RETRIES | settings, env=env)

    row = wait_failed(db, oversized)
    assert re.search("large|size", row["error_message"])
    assert 1 <= row["retry_count"] <= 3
    db.wait_processed(990)
    db.insert(topic, "key-7")
    db.insert(topic, "key-8")
    db.wait_processed(991)
    stays(lambda: db.count("status = 0 AND message_key = 'key-7'") == 11, "the stream is held", 0.5)
    assert db.count("retry_count > 0") == 1
    assert len(outbox.verify(duplicates=False).messages) == 991


@pytest.mark.kinds("stamped")
def test_attempts_are_spaced_by_a_doubling_back_off(outbox, db, kafka):
    db.sql("""CREATE TABLE attempts (number int, at timestamptz DEFAULT clock_timestamp());
              CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
                  'BEGIN INSERT INTO public.attempts VALUES (NEW.retry_count); RETURN NULL; END';
              CREATE TRIGGER note AFTER UPDATE ON outbox_messages FOR EACH ROW
                  WHEN (NEW.retry_count <> OLD.retry_count) EXECUTE FUNCTION note()""")
    topic = kafka.topic(config={"cleanup.policy": "compact"})
    keyless = db.insert(topic)
    outbox.start({"retry.max_attempts": 4, "retry.backoff": "400ms"})

    assert wait_failed(db, keyless)["retry_count"] == 4
    numbers, times = zip(*db.sql("SELECT number, at FROM attempts ORDER BY at"), strict=True)
    assert numbers == (1, 2, 3, 4)
    for (earlier, later), backoff in zip(pairwise(times), (0.4, 0.8, 1.6), strict=True):
        assert (later - earlier).total_seconds() >= backoff / 2, "jitter takes at most half"


@pytest.mark.kinds("stamped")
def test_an_event_that_is_mended_between_attempts_goes_before_its_followers(outbox, db, kafka):
    topic = kafka.topic(config={"max.message.bytes": 1000})
    mended = db.insert(topic, "key", payload_bytes=random.Random(1).randbytes(5000))
    db.insert_many(20, topic, keys=1, prefix="other")
    followers = [db.insert(topic, "key") for _ in range(20)]
    outbox.start(QUICK_RETRIES | {"retry.max_attempts": 1000})
    wait_until(lambda: db.row(mended)["retry_count"] >= 2, "a second attempt")
    assert db.count("status = 1 AND message_key = 'key'") == 0

    db.sql("UPDATE outbox_messages SET payload_bytes = NULL WHERE id = %s", (mended,))
    db.wait_processed(41)
    messages = outbox.verify(duplicates=False).messages
    assert [message.id for message in messages if message.key == b"key"] == [mended, *followers]


@pytest.mark.embedded
@pytest.mark.parametrize("change", ["status = 0, retry_count = 0, payload_bytes = NULL", "status = 3", None])
@pytest.mark.kinds("stamped")
def test_a_hold_outlasts_its_instance_and_ends_with_the_failed_row(outbox, db, kafka, change):
    topic = kafka.topic()
    outbox.settings |= SMALL_EVENTS | {"retry.max_attempts": 1}
    bad = db.insert(topic, "key", payload_bytes=TOO_LARGE)
    held = [db.insert(topic, "key") for _ in range(3)]
    first = outbox.start()
    wait_failed(db, bad)
    first.stop()

    held.append(db.insert(topic, "key"))
    db.insert(kafka.topic(), "key")
    outbox.start()
    db.wait_processed(1)
    stays(lambda: kafka.read(topic) == [], "the stream is held", 0.3)

    action = f"UPDATE outbox_messages SET {change}" if change else "DELETE FROM outbox_messages"
    db.sql(f"{action} WHERE id = %s", (bad,))
    db.wait_processed()
    resent = [bad] if change and "status = 0" in change else []
    assert [message.id for message in outbox.verify(topic).messages] == resent + held


@pytest.mark.embedded
def test_on_failure_continue_lets_the_stream_pass(outbox, db, kafka):
    topic = kafka.topic()
    before = db.insert(topic, "key")
    bad = db.insert(topic, "key", payload_bytes=TOO_LARGE)
    after = db.insert(topic, "key")
    outbox.start(QUICK_RETRIES | SMALL_EVENTS | {"retry.on_failure": "continue"})
    db.wait_processed()
    later = db.insert(topic, "key")
    db.wait_processed()

    assert db.row(bad)["status"] == 2
    assert [message.id for message in outbox.verify().messages] == [before, after, later]


@pytest.mark.embedded
def test_a_failed_event_without_a_key_holds_nothing(outbox, db, kafka):
    topic = kafka.topic()
    bad = db.insert(topic, payload_bytes=TOO_LARGE)
    db.insert_many(200, topic, keys=0)
    outbox.start(QUICK_RETRIES | SMALL_EVENTS)
    wait_failed(db, bad)
    db.insert_many(200, topic, keys=0)
    db.wait_processed(400)
    outbox.verify(duplicates=False)


@pytest.mark.embedded
def test_an_illegal_topic_name_fails_its_event_with_the_reason(outbox, db, kafka):
    topic = kafka.topic()
    names = ("has space", "..", "x" * 250, "é" * 500, "^regex.*")
    illegal = [db.insert(topic, "key-1", topic=name) for name in names] + [db.insert("", "key-1")]
    db.insert_many(100, topic)
    outbox.start(QUICK_RETRIES)
    for event in illegal:
        assert "topic" in wait_failed(db, event)["error_message"].lower()
    db.wait_processed(100)
    outbox.verify(duplicates=False)


def test_a_keyless_event_for_a_compacted_topic_fails_alone(outbox, db, kafka):
    compacted = kafka.topic(partitions=1, config={"cleanup.policy": "compact"})
    other = kafka.topic()
    db.insert_many(100, compacted, keys=10)
    keyless = db.insert(compacted)
    db.insert_many(100, compacted, keys=10)
    db.insert_many(500, other)
    outbox.start(QUICK_RETRIES)

    assert re.search("key|valid", wait_failed(db, keyless)["error_message"])
    db.wait_processed(700)
    assert db.count("retry_count > 0") == 1
    outbox.verify(duplicates=False)
