"""A read_committed consumer sees each event once and in order, wherever an instance is stopped."""

import pytest
from confluent_kafka import KafkaError

from support import free_port, stays, wait_until
from support.receiver import Receiver, http_route, routes
from support.traps import (
    Gate,
    KafkaTrap,
    Request,
    Traffic,
    delivery_settings,
    limit_event_size,
    wait_progress,
    wait_transactions_ended,
)

pytestmark = pytest.mark.kinds

EVENTS = 300
AT_LEAST_ONCE = {"publisher.delivery": "at-least-once"}
KAFKA_STEPS = [
    pytest.param(Request.ADD_PARTITIONS_TO_TXN, "requests", id="before the transaction begins"),
    pytest.param(Request.PRODUCE, "requests", id="before the events arrive"),
    pytest.param(Request.PRODUCE, "replies", id="before the events are acknowledged"),
    pytest.param(Request.TXN_OFFSET_COMMIT, "requests", id="before the number arrives"),
    pytest.param(Request.END_TXN, "requests", id="before the commit arrives"),
    pytest.param(Request.END_TXN, "replies", id="before the commit is acknowledged"),
]


def exactly_once(outbox):
    outbox.settings |= delivery_settings(outbox.kafka, "exactly-once")
    outbox.settings |= {"publisher.lease": "1s", "publisher.workers": 2, "publisher.batch_size": 100}
    return outbox


@pytest.fixture
def topic(outbox, db, kafka):
    """Has a backlog, and puts `outbox` in exactly-once."""
    exactly_once(outbox)
    name = kafka.topic()
    db.insert_many(EVENTS, name, keys=20)
    return name


@pytest.fixture
def trap(kafka, cleanup):
    return cleanup.enter_context(KafkaTrap(kafka))


def assert_each_once(outbox):
    outbox.db.wait_processed(timeout=120)
    for instance in outbox.instances:
        instance.close()
    for topic in outbox.kafka.topics:
        wait_transactions_ended(outbox.kafka, topic)
    assert len(outbox.verify(duplicates=False).messages) == outbox.db.count()
    assert outbox.db.count("retry_count > 0") == 0


def kill_between_commit_and_mark(outbox, topic, settings=None):
    gate = Gate(outbox.db, "mark")
    first = outbox.start(settings)
    gate.wait()
    outbox.kafka.wait_for(topic, 1)
    first.kill()
    gate.terminate()
    gate.open()
    assert outbox.db.count("status = 1") == 0


@pytest.mark.concurrent
def test_a_kill_between_the_commit_and_the_mark_repeats_nothing(outbox, topic):
    kill_between_commit_and_mark(outbox, topic)
    outbox.start()
    assert_each_once(outbox)


def test_the_same_kill_does_repeat_events_in_at_least_once(outbox, db, topic):
    outbox.settings |= AT_LEAST_ONCE
    kill_between_commit_and_mark(outbox, topic)
    outbox.start()
    db.wait_processed()
    assert outbox.verify().duplicates > 0


@pytest.mark.parametrize(("step", "lands"), [("stamp", False), ("stamp", True), ("mark", True)])
def test_a_kill_during_a_write_to_the_table_repeats_nothing(outbox, db, topic, step, lands):
    gate = Gate(db, step)
    first = outbox.start()
    gate.wait()
    first.kill()
    outbox.start()
    if not lands:
        gate.terminate()
    gate.open()
    assert_each_once(outbox)


@pytest.mark.parametrize(("request_kind", "direction"), KAFKA_STEPS)
@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_an_instance_that_is_replaced_in_mid_transaction_repeats_nothing(
    outbox, db, topic, trap, fault, request_kind, direction
):
    """What it had sent reaches the broker only after its successor is done."""
    trap.hold(request_kind, direction)
    first = outbox.start({"kafka.brokers": trap.address})
    trap.wait()
    getattr(first, fault)()
    second = outbox.start()
    db.wait_processed()

    trap.release()
    if fault == "freeze":
        first.thaw()
        second.stop()
    db.insert_many(EVENTS, topic, keys=20)
    assert_each_once(outbox)


@pytest.mark.concurrent
@pytest.mark.parametrize("direction", ["requests", "replies"])
def test_a_connection_lost_during_the_commit_repeats_nothing(outbox, topic, trap, direction):
    trap.hold(Request.END_TXN, direction)
    outbox.start({"kafka.brokers": trap.address})
    trap.wait()
    trap.cut()
    trap.release()
    assert_each_once(outbox)


@pytest.mark.parametrize(
    "request_kind", [Request.INIT_PRODUCER_ID, Request.OFFSET_FETCH], ids=["fence", "ask"]
)
def test_a_successor_that_cannot_learn_the_outcome_waits_and_may_die_too(
    outbox, db, kafka, topic, trap, request_kind
):
    one_worker = {"publisher.workers": 1}
    kill_between_commit_and_mark(outbox, topic, one_worker)
    trap.hold(request_kind)
    second = outbox.start(one_worker | {"kafka.brokers": trap.address})
    trap.wait()
    ids = [message.id for message in kafka.read(topic)]
    stays(lambda: db.count("status = 1 AND id = ANY (%s::uuid[])", [ids]) == 0, "the doubtful rows wait")
    second.kill()
    outbox.start()
    assert_each_once(outbox)


def test_a_transaction_that_gets_no_answer_is_given_up_aloud(outbox, topic, trap):
    trap.hold(Request.TXN_OFFSET_COMMIT)
    instance = outbox.start(
        {"kafka.brokers": trap.address}, env={"OUTBOX_KAFKA_PROPERTY_TRANSACTION_TIMEOUT_MS": "600000"}
    )
    instance.wait_log("cannot number a transaction", timeout=120)
    trap.release()
    assert_each_once(outbox)


def test_a_group_coordinator_that_is_late_to_appear_is_found(outbox, db, topic, trap):
    """As on a new cluster, or during an election."""
    trap.group_lookups_to_fail = 1_000
    outbox.start({"kafka.brokers": trap.address, "publisher.workers": 1})
    wait_until(lambda: trap.group_lookups_to_fail < 1_000, "a failed lookup")
    stays(lambda: db.count("status = 1") == 0, "the events wait", 2)
    trap.group_lookups_to_fail = 0
    assert_each_once(outbox)


@pytest.mark.concurrent
def test_a_producer_that_someone_fences_is_replaced(outbox, db, kafka, topic, trap):
    trap.hold(Request.END_TXN)
    outbox.start({"kafka.brokers": trap.address})
    trap.wait()
    stamps = db.sql("""SELECT outbox_transaction FROM outbox_messages WHERE outbox_transaction <> ''
                       UNION SELECT transaction FROM outbox_messages_batches WHERE transaction <> ''""")
    for transactional_id in {stamp.partition(":")[0] for (stamp,) in stamps}:
        kafka.producer(transactional_id=transactional_id).init_transactions(60)
    trap.release()
    assert_each_once(outbox)
    assert len(kafka.read(topic, committed=False)) > EVENTS


@pytest.mark.concurrent
def test_a_refused_event_aborts_its_transaction_and_fails_alone(outbox, db, kafka, topic):
    limit_event_size(kafka, topic, 100_000)
    large = db.insert(topic, "large", {"pad": "x" * 200_000})
    behind = db.insert(topic, "large")
    db.insert_many(EVENTS, topic, keys=20)
    outbox.start({"retry.backoff": "50ms"})
    wait_until(lambda: db.row(large)["status"] == 2, "the large event to fail")
    db.wait_processed(2 * EVENTS)
    assert db.count("retry_count > 0") == 1
    assert db.row(behind)["status"] == 0

    limit_event_size(kafka, topic, 1_000_000)
    outbox.run("retry", large)
    assert_each_once(outbox)


def test_a_replayed_event_is_sent_again_despite_its_old_stamp(outbox, db, kafka, topic):
    outbox.drain()
    event = db.value("SELECT id FROM outbox_messages LIMIT 1")
    outbox.run("replay", event)
    outbox.drain()
    assert outbox.verify().duplicates == 1


@pytest.mark.parametrize("direction", ["requests", "replies"], ids=["uncommitted", "committed"])
def test_at_least_once_takes_over_from_a_killed_transaction_and_loses_nothing(
    outbox, db, topic, trap, direction
):
    """Nobody fences the id, so an open transaction holds consumers back until the broker times it out."""
    trap.hold(Request.END_TXN, direction)
    first = outbox.start(
        {"kafka.brokers": trap.address}, env={"OUTBOX_KAFKA_PROPERTY_TRANSACTION_TIMEOUT_MS": "5000"}
    )
    trap.wait()
    first.kill()
    outbox.start(AT_LEAST_ONCE)
    db.wait_processed()
    wait_transactions_ended(outbox.kafka, topic)
    outbox.verify()


def test_a_rollout_that_mixes_the_modes_loses_and_repeats_nothing(outbox, db, topic):
    with Traffic(db, topic):
        running = [outbox.start(AT_LEAST_ONCE), outbox.start(AT_LEAST_ONCE)]
        for settings in ({}, {}, AT_LEAST_ONCE, AT_LEAST_ONCE):
            wait_progress(db)
            running.append(outbox.start(settings))
            wait_until(lambda: db.count(table="outbox_messages_instances") == 3, "the new instance")
            running.pop(0).stop()
    assert_each_once(outbox)


def test_a_successor_with_other_routes_does_not_send_committed_events_again(outbox, kafka, topic):
    kill_between_commit_and_mark(outbox, topic)
    elsewhere = kafka.topic()
    outbox.start(config=f'routes = ( {{ event_type = "*"; topic = "{elsewhere}"; }} );')
    assert_each_once(outbox)


def test_a_successor_with_another_transaction_topic_repeats_nothing(outbox, kafka, topic):
    kill_between_commit_and_mark(outbox, topic, {"kafka.transaction_topic": kafka.topic(partitions=1)})
    outbox.start()
    assert_each_once(outbox)


def test_a_transaction_topic_that_is_gone_for_good_costs_repeats_and_no_event(outbox, db, kafka, topic):
    former = kafka.topic(partitions=1)
    kill_between_commit_and_mark(outbox, topic, {"kafka.transaction_topic": former})
    kafka.delete_topic(former)
    outbox.start()
    db.wait_processed()
    outbox.verify(topic)


def test_events_in_doubt_wait_for_kafka_without_holding_up_http(outbox, db, topic, cleanup):
    receiver = cleanup.enter_context(Receiver())
    config = routes(http_route(receiver.url))
    kill_between_commit_and_mark(outbox, topic)
    db.insert_many(100, "hook", keys=100)
    second = outbox.start({"kafka.brokers": f"127.0.0.1:{free_port()}"}, config=config)
    db.wait_processed(100)
    second.stop()

    db.sql("DELETE FROM outbox_messages WHERE event_type = 'hook'")
    outbox.start(config=config)
    assert_each_once(outbox)


def test_a_topic_that_acknowledges_nothing_does_not_hold_up_the_others(outbox, db, kafka, topic, trap):
    stuck = kafka.topic(partitions=1)
    db.insert_many(50, stuck, keys=20)
    trap.fail_next_produce(stuck, KafkaError.NOT_ENOUGH_REPLICAS, and_all_later=True)
    instance = outbox.start(
        {"kafka.brokers": trap.address, "publisher.workers": 1, "publisher.batch_size": 1000},
        env={"OUTBOX_KAFKA_PROPERTY_TRANSACTION_TIMEOUT_MS": "600000"},
    )
    instance.wait_log(f'events for "{stuck}" are waiting')
    db.insert_many(EVENTS, topic, keys=20)
    db.wait_processed(2 * EVENTS)

    trap.release()
    assert_each_once(outbox)


def test_a_drain_tries_again_after_one_transaction_that_took_too_long(outbox, db, kafka, trap):
    exactly_once(outbox)
    stuck = kafka.topic(partitions=1)
    db.insert_many(50, stuck, keys=20)
    trap.fail_next_produce(stuck, KafkaError.NOT_ENOUGH_REPLICAS, and_all_later=True)
    settings = {"kafka.brokers": trap.address, "publisher.workers": 1, "publisher.batch_size": 10}
    instance = outbox.start(settings, args=("run", "--drain"))
    instance.wait_log("has not acknowledged its events")
    trap.release()
    instance.wait()
    assert len(outbox.verify(stuck, duplicates=False).messages) == 50


def test_instances_with_different_routes_send_each_event_to_one_topic(outbox, db, kafka, topic):
    elsewhere = kafka.topic()
    with Traffic(db, topic):
        old = outbox.start()
        wait_progress(db)
        outbox.start(config=f'routes = ( {{ event_type = "*"; topic = "{elsewhere}"; }} );')
        kafka.wait_for(elsewhere, 1)
        old.kill()
    assert_each_once(outbox)


def test_check_names_a_missing_transaction_topic_and_events_wait_for_it(outbox, db, kafka, topic):
    missing = outbox.settings["kafka.transaction_topic"] = kafka.topic(create=False)
    assert missing in outbox.run("check", expect=1).stdout
    outbox.start().wait_log(missing)
    assert db.count("status <> 0") == 0
    kafka.topic(missing)
    outbox.run("check")
    assert_each_once(outbox)


def test_a_crash_of_postgres_between_the_commit_and_the_mark_repeats_nothing(new_postgres, new_outbox, kafka):
    server = new_postgres({"wal_writer_delay": "10s"})  # so that a crash undoes every asynchronous commit
    db = server.create_database()
    outbox = exactly_once(new_outbox(db, kafka))
    topic = kafka.topic()
    db.insert_many(EVENTS, topic, keys=20)
    gate = Gate(db, "mark")
    outbox.start()
    gate.wait()
    server.crash()
    server.start()
    with Traffic(db, topic):
        for stop in (server.crash, server.stop):
            wait_progress(db)
            stop()
            server.start()
    assert_each_once(outbox)


def test_the_outcome_of_a_transaction_survives_a_kill_of_the_broker(new_kafka, new_outbox, db, size):
    kafka = new_kafka()
    outbox = exactly_once(new_outbox(db, kafka))
    topic = kafka.topic()
    db.insert_many(EVENTS, topic, keys=20)
    kill_between_commit_and_mark(outbox, topic)
    with Traffic(db, topic):
        kafka.kill()
        outbox.start()
        kafka.start()
        for stop in size([], [kafka.kill, kafka.stop]):
            wait_progress(db, 120)
            stop()
            kafka.start()
    assert_each_once(outbox)
