"""The producer dies, a partition's leader does, or a topic is replaced."""

import pytest
from confluent_kafka import KafkaError
from confluent_kafka.cimpl import NewPartitions

from support import wait_until
from support.placement import java_placement
from support.traps import (
    KafkaTrap,
    Request,
    Traffic,
    delivery_settings,
    wait_progress,
    wait_transactions_ended,
)


@pytest.mark.concurrent
def test_a_fatal_producer_error_rebuilds_the_producer_and_costs_no_attempt(outbox, db, kafka, cleanup):
    topic = kafka.topic(partitions=1)
    trap = cleanup.enter_context(KafkaTrap(kafka))
    outbox.start({"kafka.brokers": trap.address, "publisher.workers": 1})
    with Traffic(db, topic, batch=200):
        wait_progress(db)
        producers = trap.seen[Request.INIT_PRODUCER_ID]
        trap.fail_next_produce(topic, KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER)
        trap.wait()
        wait_until(lambda: trap.seen[Request.INIT_PRODUCER_ID] > producers, "a new producer")
        wait_progress(db)
    db.wait_processed()
    assert db.count("status <> 1 OR retry_count > 0") == 0
    outbox.verify()


def test_a_killed_leader_of_three_brokers_loses_nothing_in_either_mode(
    postgres, new_kafka, new_outbox, cleanup
):
    kafka = new_kafka(nodes=3)
    runs = {}
    for delivery in ("at-least-once", "exactly-once"):
        db = postgres.create_database()
        cleanup.callback(postgres.drop_database, db)
        outbox = new_outbox(db, kafka)
        outbox.start(delivery_settings(kafka, delivery))
        topic = kafka.topic(partitions=6)  # every broker leads some
        runs[delivery] = outbox, topic, cleanup.enter_context(Traffic(db, topic))

    for outbox, _, _ in runs.values():
        wait_progress(outbox.db, 120)
    kafka.leader("__transaction_state").kill()
    for delivery, (outbox, topic, traffic) in runs.items():
        wait_progress(outbox.db, 180)
        traffic.close()
        outbox.db.wait_processed(timeout=120)
        wait_transactions_ended(kafka, topic)
        assert outbox.db.count("status <> 1 OR retry_count > 0") == 0
        outbox.verify(topic, duplicates=delivery == "at-least-once")


def assert_placed_as_by_java(outbox, topic, placement, count):
    wait_transactions_ended(outbox.kafka, topic)
    messages = outbox.verify(topic, duplicates=False).messages
    assert len(messages) == count
    assert {(message.key, message.partition) for message in messages} == set(placement.items())
    assert outbox.db.count("status <> 1 OR retry_count > 0") == 0


def publish_and_forget(db, kafka, topic):
    """Has the producers learn the topic's partitions. Returns the keys that were used."""
    db.insert_many(60, topic, keys=60)
    db.wait_processed()
    keys = [key.encode() for (key,) in db.sql("DELETE FROM outbox_messages RETURNING message_key")]
    assert len(kafka.wait_for(topic, 60)) == 60
    return keys


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
@pytest.mark.parametrize(("before", "after"), [(3, 7), (7, 3)])
def test_keys_follow_a_topic_that_is_created_again_with_other_partitions(
    outbox, db, kafka, delivery, before, after
):
    topic = kafka.topic(partitions=before)
    outbox.start(delivery_settings(kafka, delivery))
    keys = publish_and_forget(db, kafka, topic)

    kafka.delete_topic(topic)
    kafka.topic(topic, partitions=after)
    placement = java_placement(keys, after)
    db.insert_many(180, topic, keys=60)
    db.wait_processed()
    assert_placed_as_by_java(outbox, topic, placement, 180)


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_events_written_while_their_topic_is_gone_follow_its_new_partitions(outbox, db, kafka, delivery):
    topic = kafka.topic(partitions=3)
    instance = outbox.start(delivery_settings(kafka, delivery))
    keys = publish_and_forget(db, kafka, topic)

    kafka.delete_topic(topic)
    db.insert_many(120, topic, keys=60)
    instance.wait_log(f"{topic}.*does not exist")
    kafka.topic(topic, partitions=5)
    db.insert_many(60, topic, keys=60)
    db.wait_processed()
    assert_placed_as_by_java(outbox, topic, java_placement(keys, 5), 180)


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_keys_follow_partitions_that_are_added(outbox, db, kafka, delivery):
    topic = kafka.topic(partitions=2)
    outbox.start(delivery_settings(kafka, delivery))
    db.insert_many(60, topic, keys=60)
    db.wait_processed()

    kafka.admin.create_partitions([NewPartitions(topic, 5)])[topic].result(60)
    wait_until(lambda: len(kafka.admin.list_topics(topic, 60).topics[topic].partitions) == 5, "partitions")
    keys = [key.encode() for (key,) in db.sql("DELETE FROM outbox_messages RETURNING message_key")]
    placement = java_placement(keys, 5)
    db.insert_many(60, topic, keys=60)
    db.wait_processed()
    placed = db.sql("SELECT message_key, published_partition FROM outbox_messages")
    assert {key.encode(): partition for key, partition in placed} == placement


def test_a_transaction_that_was_on_its_way_to_the_old_topic_is_not_committed(outbox, db, kafka, cleanup):
    topic = kafka.topic(partitions=3)
    trap = cleanup.enter_context(KafkaTrap(kafka))
    outbox.start(delivery_settings(kafka, "exactly-once") | {"kafka.brokers": trap.address})
    keys = publish_and_forget(db, kafka, topic)

    trap.hold(Request.ADD_PARTITIONS_TO_TXN)
    db.insert_many(120, topic, keys=60)
    trap.wait()
    kafka.delete_topic(topic)
    kafka.topic(topic, partitions=7)
    placement = java_placement(keys, 7)
    trap.release()
    db.wait_processed()
    assert_placed_as_by_java(outbox, topic, placement, 120)
