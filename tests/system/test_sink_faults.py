"""Thousands of topics, shortages of the process's own, and brokers with rules of their own."""

import re
import resource
from collections import defaultdict
from contextlib import contextmanager

import pytest
from confluent_kafka import KafkaError

from support import EmbeddedKafka, wait_until
from support.broker_rules import RuledBroker
from support.database import TABLE
from support.receiver import Receiver, http_route, routes
from support.traps import delivery_settings, wait_transactions_ended

MANY = 3000
FEW = 200
SLICE = 500  # the topics of one producer
EVENT_HUBS_LIMIT = 1_046_528
both_modes = pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])


@pytest.fixture
def broker(kafka, cleanup):
    return cleanup.enter_context(RuledBroker(kafka))


def start(outbox, broker, delivery="at-least-once", **settings):
    chosen = {"kafka.brokers": broker.address, "publisher.workers": 1}
    return outbox.start(delivery_settings(outbox.kafka, delivery) | chosen | settings)


def publish(db, topic):
    event = db.insert(topic, "key")
    wait_until(lambda: db.count("id = %s AND status = 1", [event]), "the event to be processed")


def insert_for_many_topics(db, prefix, count=MANY):
    db.sql(
        f"INSERT INTO {TABLE} (event_type, message_key, payload) "
        "SELECT %s || n, 'key-' || n, '{}' FROM generate_series(1, %s) n",
        [prefix, count],
    )


def assert_no_attempts(db):
    assert db.count("status <> 1 OR retry_count > 0") == 0


def wait_cause(outbox, topic, *words):
    """Until status has those words for the topic: in its cause, and in what it prints for people."""

    def is_told():
        waiting = outbox.json("status")["waiting"]
        causes = [queue["cause"] or "" for queue in waiting if queue["destination"] == topic]
        texts = [*causes, outbox.run("status").stdout]
        return causes and all(word in text for word in words for text in texts)

    wait_until(is_told, f"status to say {words}")


def assert_all_wait_uncharged(db, topic, count):
    assert db.count("event_type = %s AND status = 0", [topic]) == count
    assert db.count("retry_count > 0") == 0


def test_an_idle_instance_does_not_fetch_every_topic(outbox, broker):
    start(outbox, broker)
    wait_until(lambda: len(broker.lookups) >= 5, "some requests")
    assert None not in broker.lookups


def test_missing_topics_take_few_requests_and_known_ones_do_not_wait_for_them(outbox, db, kafka, broker):
    known, prefix = kafka.topic(), kafka.topic(create=False)
    last = f"{prefix}{MANY}"
    start(outbox, broker)
    publish(db, known)

    # The known topic's event is written last, and goes before Kafka has answered for the others.
    broker.withheld = frozenset(f"{prefix}{number}" for number in range(FEW, MANY + 1))
    insert_for_many_topics(db, prefix)
    publish(db, known)
    broker.withheld = frozenset()
    wait_until(lambda: len({name for names in broker.lookups for name in names or ()}) > MANY, "every topic")

    # The cost is linear: each topic is asked about as often as any other, in a few requests for all. And none
    # of those has a large share of them, as a client's work grows with the square of its topics.
    wait_until(lambda: db.entries() == MANY, "every event to wait")
    broker.lookups.clear()
    wait_until(lambda: sum(last in names for names in broker.lookups) >= 8, "some rounds")
    requests = [names for names in broker.lookups if known not in names]
    rounds = sum(last in names for names in requests)
    single = sum(len(names) == 1 for names in requests)  # for each of the last few that a client was given
    assert single < MANY / 3
    assert len(requests) - single <= 10 * rounds
    assert sum(map(len, requests)) <= 2 * MANY * rounds
    assert max(map(len, requests)) <= MANY / 3

    broker.withheld = frozenset([last])
    publish(db, kafka.topic())
    broker.withheld = frozenset()
    kafka.topic(last)
    db.wait_processed(4)
    assert max(len(names) for names in broker.lookups if known in names) < FEW
    assert db.count("retry_count > 0") == 0


def topics_by_connection(broker):
    """Of the Produce requests for "many-" topics, each of which is for one topic."""
    written = defaultdict(list)
    for connection, start in list(broker.writes):
        written[connection] += re.findall(rb"many-\d+", start)
    return [topics for topics in written.values() if topics]


def test_existing_topics_cost_little_and_known_ones_do_not_wait_for_them(new_outbox, db, cleanup):
    kafka = cleanup.enter_context(EmbeddedKafka())  # on which every topic exists
    broker = cleanup.enter_context(RuledBroker(kafka))
    known, many = kafka.topic(), 3 * SLICE
    start(new_outbox(db, kafka), broker, **{"publisher.batch_size": many // 3})  # so they fill its memory
    publish(db, known)
    insert_for_many_topics(db, "early-", SLICE)
    db.wait_processed()

    # The known topic's event is written last, and goes before Kafka has taken any of the others.
    broker.stalled = b"many-"
    insert_for_many_topics(db, "many-", many)
    wait_until(lambda: topics_by_connection(broker), "the first of the many to be sent")
    publish(db, known)
    assert db.count("status = 1") == SLICE + 2
    broker.stalled = None
    db.wait_processed(timeout=300)

    # The cost is linear: no producer has a large share of them, as its work grows with the square of that.
    written = topics_by_connection(broker)
    assert sum(map(len, written)) == many
    assert max(map(len, written)) <= SLICE
    assert len(broker.lookups) < many

    def only_small_requests():
        broker.lookups.clear()
        wait_until(lambda: len(broker.lookups) >= 3, "routine requests")
        return all(len(names) < FEW for names in broker.lookups)

    wait_until(only_small_requests, "the idle topics to be dropped")
    connections = {connection for connection, _ in broker.writes}
    wait_until(lambda: sum(not each.at_eof() for each in connections) <= 2, "the idle producers to be closed")
    publish(db, f"many-{many}")
    assert_no_attempts(db)


def test_streams_keep_their_order_over_several_producers(new_outbox, db, cleanup):
    kafka = cleanup.enter_context(EmbeddedKafka())
    broker = cleanup.enter_context(RuledBroker(kafka))
    first, last = kafka.topic(), kafka.topic()
    start(new_outbox(db, kafka), broker)
    db.insert_many(10, first, keys=2)
    db.wait_processed()
    insert_for_many_topics(db, "many-", SLICE)
    db.wait_processed()

    # The second producer fails and is replaced, while the first goes on.
    broker.refused = (last.encode(), KafkaError.TOPIC_AUTHORIZATION_FAILED)
    for _ in range(10):
        db.insert_many(20, last, keys=2)
        db.insert_many(19, first, keys=2)
    db.wait_processed(SLICE + 200)
    wait_until(lambda: broker.refusals >= 2, "some refusals")
    broker.refused = None
    db.wait_processed()
    assert_no_attempts(db)
    for topic in first, last:
        messages = kafka.read(topic)
        assert len(messages) == 200
        for key in {message.key for message in messages}:
            numbers = [message.json()["n"] for message in messages if message.key == key]
            assert numbers == sorted(set(numbers))


@contextmanager
def no_descriptors(instance):
    """Takes the free ones away. The hard limit stays, since it could not be raised again."""
    limits = resource.prlimit(instance.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(instance.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(instance.pid, resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_lack_of_descriptors_costs_an_http_event_no_attempt(new_outbox, db, cleanup, host):
    first, second = (cleanup.enter_context(Receiver()) for _ in range(2))
    config = routes(
        http_route(first.url, "a", "a"), http_route(second.url.replace("127.0.0.1", host), "b", "b")
    )
    instance = new_outbox(db).start({"publisher.workers": 1}, config=config)
    publish(db, "a")
    with no_descriptors(instance):
        db.insert_many(20, "b", keys=5)
        instance.wait_log("out of file descriptors")
    db.wait_processed()
    assert_no_attempts(db)
    second.assert_in_order(5)


@both_modes
def test_a_lack_of_descriptors_costs_a_kafka_event_no_attempt(outbox, db, kafka, broker, delivery):
    """The refusal makes it replace its producer, and open the one that sends events alone."""
    topic = kafka.topic()
    instance = start(outbox, broker, delivery)
    publish(db, topic)
    with no_descriptors(instance):
        broker.refused = topic.encode(), KafkaError.POLICY_VIOLATION
        db.insert_many(20, topic, keys=5)
        instance.wait_log("out of file descriptors")
        broker.refused = None
    db.wait_processed()
    assert_no_attempts(db)
    wait_transactions_ended(kafka, topic)
    outbox.verify(topic, duplicates=delivery == "at-least-once")


@both_modes
@pytest.mark.parametrize(
    ("error", "cause"), [("POLICY_VIOLATION", "Policy violation"), ("TOPIC_EXCEPTION", "Invalid topic")]
)
def test_a_topic_that_refuses_everything_costs_no_attempt(outbox, db, kafka, broker, delivery, error, cause):
    topic, other = kafka.topic(), kafka.topic()
    broker.refused = topic.encode(), getattr(KafkaError, error)
    db.insert_many(20, topic, keys=5)
    instance = start(outbox, broker, delivery, **{"retry.max_attempts": 1})
    instance.wait_log(f"are waiting.*{cause}")
    wait_cause(outbox, topic, cause)
    publish(db, other)
    refusals = broker.refusals
    wait_until(lambda: broker.refusals > refusals, "another try")
    assert_all_wait_uncharged(db, topic, 20)
    broker.refused = None
    db.wait_processed()
    assert_no_attempts(db)
    wait_transactions_ended(kafka, topic)
    outbox.verify(topic, duplicates=delivery == "at-least-once")


@both_modes
def test_an_event_that_a_policy_refuses_does_not_stop_its_topic(outbox, db, kafka, broker, delivery):
    topic = kafka.topic(partitions=1)
    broker.refused = b"forbidden", KafkaError.POLICY_VIOLATION
    bad = db.insert(topic, "bad", {"word": "forbidden"})
    instance = start(outbox, broker, delivery, **{"retry.max_attempts": 1})
    instance.wait_log("Policy violation")
    db.insert_many(20, topic, keys=5)
    db.wait_processed()
    assert db.count("status = 1 AND retry_count = 0") == 20
    assert db.count("id = %s AND status <> 1 AND retry_count = 1", [bad]) == 1


@both_modes
def test_requests_are_small_unless_one_event_is_large(outbox, db, kafka, broker, delivery):
    topic = kafka.topic(partitions=1)
    broker.max_request = EVENT_HUBS_LIMIT
    db.insert_many(300, topic, size=20_000)
    instance = start(outbox, broker, delivery, **{"retry.max_attempts": 1})
    db.wait_processed()

    db.insert(topic, "key", {"text": "x" * EVENT_HUBS_LIMIT})
    instance.wait_log("are waiting.*publisher.max_event_size")
    wait_cause(outbox, topic, "publisher.max_event_size")
    assert_all_wait_uncharged(db, topic, 1)
    broker.max_request *= 2
    db.wait_processed()
    assert_no_attempts(db)
