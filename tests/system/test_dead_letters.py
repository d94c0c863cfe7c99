"""Events that have used their last attempt, and go to a dead-letter topic."""

import random

import pytest

from support import stays, wait_until
from support.names import unique
from support.receiver import Answer, Receiver, http_route, routes
from support.routes import QUICK, in_mode, route

pytestmark = pytest.mark.kinds

LARGE = random.Random(1).randbytes(20_000)
SMALL_TOPIC = {"max.message.bytes": 10_000}


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_a_dead_letter_has_its_key_value_and_cause_and_its_stream_goes_on(outbox, db, kafka, delivery):
    topic, dead = kafka.topic(config=SMALL_TOPIC), kafka.topic()
    event = db.insert(topic, "key-0", payload_bytes=LARGE, headers={"tenant": "acme"})
    db.insert_many(20, topic, keys=2)

    outbox.drain(in_mode(kafka, delivery) | {"retry.dead_letter_topic": dead})

    [letter] = kafka.read(dead)
    assert (letter.id, letter.key, letter.value) == (event, b"key-0", LARGE)
    assert (letter.headers["tenant"], letter.headers["dead_letter_attempts"]) == ("acme", "3")
    assert letter.headers["dead_letter_destination"] == topic
    assert "large" in letter.headers["dead_letter_error"]
    row = db.row(event)
    assert (row["status"], row["published_topic"], row["published_offset"]) == (1, dead, letter.offset)
    assert len(outbox.verify(topic, duplicates=False).messages) == 20
    assert db.entries("dead-lettered") == 1


def test_a_missing_dead_letter_topic_holds_the_stream_and_loses_nothing_across_a_crash(outbox, db, kafka):
    topic, dead = kafka.topic(config=SMALL_TOPIC), unique("dead")
    settings = QUICK | {"retry.dead_letter_topic": dead, "publisher.lease": "2s"}
    event = db.insert(topic, "key-0", payload_bytes=LARGE)
    db.insert_many(20, topic, keys=2)
    instance = outbox.start(settings)

    def cause():
        waiting = outbox.json("status", expect=None)["waiting"]
        return next((queue["cause"] for queue in waiting if queue["destination"] == dead), "") or ""

    wait_until(lambda: "does not exist" in cause(), "the status to name the missing topic")
    db.wait_processed(10)
    instance.kill()
    outbox.start(settings)
    stays(lambda: db.count("status = 0") == 11 and db.row(event)["retry_count"] == 3, "the stream waits", 1)
    kafka.topic(dead)

    db.wait_processed(21)
    assert [letter.id for letter in kafka.read(dead)] == [event]
    outbox.verify(topic)


def test_an_event_that_does_not_fit_there_either_stays_failed(outbox, db, kafka):
    topic, dead = kafka.topic(config=SMALL_TOPIC), kafka.topic(config=SMALL_TOPIC)
    event = db.insert(topic, "k", payload_bytes=LARGE)
    db.insert(topic, "k")

    outbox.drain(QUICK | {"retry.dead_letter_topic": dead}, expect=1)

    row = db.row(event)
    assert (row["status"], row["retry_count"], row["published_topic"]) == (2, 3, topic)
    assert "its dead letter failed too" in row["error_message"]
    assert (kafka.read(topic), kafka.read(dead)) == ([], [])


def test_one_branch_goes_to_a_dead_letter_topic_while_its_receiver_is_down(outbox, db, kafka):
    audit, dead = kafka.topic(), kafka.topic()
    with Receiver() as receiver:
        receiver.answer = lambda _: Answer(503)
        hook = http_route(receiver.url, "order.*", max_attempts=1, dead_letter_topic="{header.dead}")
        events = [db.insert("order.paid", "k", headers={"dead": dead}) for _ in range(4)]

        outbox.drain(QUICK, config=routes(route(audit, goes_on=True), hook))

    assert (
        [letter.id for letter in kafka.read(dead)] == [message.id for message in kafka.read(audit)] == events
    )
    assert {letter.headers["dead_letter_destination"] for letter in kafka.read(dead)} == {"erp"}
    noted = db.value("SELECT deliveries -> 'erp' FROM outbox_messages_events WHERE id = %s", [events[0]])
    assert (noted["status"], noted["dead_letter_topic"], noted["attempts"]) == (1, dead, 1)
    assert db.count("status = 1") == 4


def test_a_replayed_dead_letter_goes_to_its_destination_and_is_listed_no_more(outbox, db, kafka):
    small, dead, large = kafka.topic(config=SMALL_TOPIC), kafka.topic(), kafka.topic()
    event = db.insert("order.paid", "k", payload_bytes=LARGE)
    outbox.drain(QUICK, config=routes(route(small, dead_letter_topic=dead)))

    outbox.run("replay", event)
    outbox.drain(QUICK, config=routes(route(large, dead_letter_topic=dead)))

    assert [message.id for message in kafka.read(large)] == [event]
    assert db.value("SELECT deliveries FROM outbox_messages_events") is None
    assert db.value("SELECT count(*) FROM outbox_messages_lanes") == 0


@pytest.mark.kinds("stamped")
def test_waiting_dead_letters_follow_a_corrected_topic(outbox, db, kafka):
    def sending_to(topic):
        return routes(route("unnamed.{header.missing}", max_attempts=1, dead_letter_topic=topic))

    db.insert_many(500, "order.paid", keys=500)
    first = outbox.start(config=sending_to(unique("mistyped")))
    waiting = "SELECT count(*) FROM outbox_messages_lanes WHERE is_dead_letter"
    wait_until(lambda: db.value(waiting) == 500, "the dead letters to wait")
    first.stop()
    dead = kafka.topic()

    outbox.drain(config=sending_to(dead))

    assert len(kafka.read(dead)) == 500


@pytest.mark.kinds("stamped")
def test_an_event_whose_dead_letter_topic_is_its_own_fails(outbox, db, kafka):
    topic = kafka.topic(config=SMALL_TOPIC)
    event = db.insert(topic, "k", payload_bytes=LARGE)

    outbox.drain(QUICK | {"retry.dead_letter_topic": topic}, expect=1)

    assert (db.row(event)["status"], db.row(event)["retry_count"]) == (2, 3)
