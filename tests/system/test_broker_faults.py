"""The producer dies, or a partition's leader does."""

from confluent_kafka import KafkaError

from support import wait_until
from support.traps import (
    KafkaTrap,
    Request,
    Traffic,
    delivery_settings,
    wait_progress,
    wait_transactions_ended,
)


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
