"""Several instances on one table: shares, handovers and takeovers."""

import time

import pytest

from support import stays, wait_until
from support.traps import Gate
from support.writers import Writers

pytestmark = pytest.mark.kinds("stamped", "append-only")

LEASE_SECONDS = 3
SHORT_LEASE = {"publisher.lease": f"{LEASE_SECONDS}s"}


def shares(db):
    return dict(
        db.sql("""SELECT i.name, count(l.partition) FROM outbox_messages_instances i
                  LEFT JOIN outbox_messages_leases l ON l.instance = i.id
                  WHERE i.expires_at > now() GROUP BY i.name""")
    )


def wait_shares(db, *expected):
    wait_until(lambda: sorted(shares(db).values()) == sorted(expected), f"shares of {expected}")


@pytest.mark.concurrent
def test_instances_share_evenly_and_scale_under_load_without_a_duplicate(outbox, db, kafka):
    topic = kafka.topic()
    with Writers(db, topic, 1_000_000, pause=0.1) as writers:
        instances = [outbox.start({"publisher.name": "relay-0"})]
        wait_shares(db, 16)
        instances += [outbox.start({"publisher.name": f"relay-{number}"}) for number in (1, 2, 3)]
        for expected in ([4, 4, 4, 4], [5, 5, 6], [8, 8]):
            wait_shares(db, *expected)
            db.wait_processed(writers.committed + 100)
            instances.pop(0).stop()
        wait_shares(db, 16)
    db.wait_processed()
    assert len(outbox.verify(duplicates=False).messages) == writers.committed


def test_rolling_restarts_under_load_repeat_nothing_and_leave_no_lease(outbox, db, kafka, size):
    topic = kafka.topic()
    # No lease can expire within the test, so only handovers keep the events moving.
    outbox.settings |= {"publisher.lease": "10m", "publisher.workers": 2}
    instances = [outbox.start(), outbox.start()]
    with Writers(db, topic, 1_000_000, pause=0.05) as writers:
        for _ in range(size(8, 50)):
            instances.append(outbox.start())
            db.wait_processed(writers.committed + 100)
            instances.pop(0).stop()
        for instance in instances:
            instance.stop()
    assert db.count(table="outbox_messages_leases") == db.count(table="outbox_messages_instances") == 0
    assert db.count("status = 0 AND locked_until > now()") == 0

    outbox.drain()
    assert len(outbox.verify(duplicates=False).messages) == writers.committed


@pytest.mark.concurrent
@pytest.mark.embedded
def test_a_stop_does_not_wait_for_a_broker_that_is_away(outbox, db, kafka, kafka_proxy):
    topic = kafka.topic()
    instance = outbox.start({"kafka.brokers": kafka_proxy.address})
    db.insert_many(100, topic)
    db.wait_processed()
    kafka_proxy.silence()
    db.insert_many(100, topic)
    wait_until(lambda: db.count("status = 0 AND locked_by IS NOT NULL"), "events in flight")
    instance.stop(timeout=30)
    assert db.count(table="outbox_messages_leases") == 0
    assert db.count("status = 0 AND retry_count = 0") == 100

    outbox.drain()
    assert db.count("status = 1") == 200
    outbox.verify()


@pytest.mark.concurrent
@pytest.mark.embedded
def test_without_distribution_one_instance_works_and_the_others_stand_by(outbox, db, kafka):
    topic = kafka.topic()
    outbox.settings |= SHORT_LEASE | {"publisher.distributed": False}
    instances = {name: outbox.start({"publisher.name": name}) for name in ("a", "b", "c")}
    wait_shares(db, 16, 0, 0)
    stays(lambda: sorted(shares(db).values()) == [0, 0, 16], "one instance owns everything")

    for leave in ("stop", "kill", "stop"):
        db.insert_many(200, topic)
        db.wait_processed()
        working = wait_until(lambda: next((name for name, share in shares(db).items() if share == 16), None))
        getattr(instances.pop(working), leave)()
    assert len(outbox.verify(duplicates=False).messages) == 600


@pytest.mark.parametrize(
    "moment", ["before sending", "before the acknowledgement", "before the mark", "in the mark"]
)
def test_a_killed_instance_loses_nothing_and_is_replaced(outbox, db, kafka, kafka_proxy, size, moment):
    topic = kafka.topic()
    victim = outbox.start(SHORT_LEASE | {"kafka.brokers": kafka_proxy.address, "publisher.name": "victim"})
    db.insert_many(100, topic)
    db.wait_processed()

    gate = Gate(db, "mark")
    if "mark" not in moment:
        kafka_proxy.silence("requests" if moment == "before sending" else "replies")
    db.insert_many(1000, topic)
    wait_until(
        lambda: db.count("status = 0 AND locked_by LIKE 'victim%' AND locked_until > now()"), "a lease"
    )
    if moment != "before sending":
        kafka.wait_for(topic, 101)
    if "mark" in moment:
        gate.wait()
    victim.kill()
    killed_at = time.monotonic()
    kafka_proxy.cut()
    if moment == "before the mark":
        gate.terminate()
    gate.open()

    outbox.start()
    db.wait_processed(1100)
    # The promise is two seconds, which only a quiet machine can be held to.
    assert time.monotonic() - killed_at < LEASE_SECONDS + size(10, 2)
    assert db.count("retry_count > 0") == 0
    delivery = outbox.verify(duplicates=moment != "before sending")
    if moment in ("before the acknowledgement", "before the mark"):
        assert delivery.duplicates > 0


def test_200_000_events_pass_three_instances_of_which_one_is_killed_and_one_stopped(outbox, db, kafka):
    topic = kafka.topic(partitions=12)
    killed, stopped, _ = (outbox.start(SHORT_LEASE | {"publisher.name": name}) for name in "abc")
    wait_shares(db, 5, 5, 6)
    with Writers(db, topic, 200_000, keys=1000, per_transaction=125, pause=0.01) as writers:
        wait_until(lambda: writers.committed >= 50_000, "a quarter of the events", 180)
        killed.kill()
        wait_until(lambda: writers.committed >= 120_000, "most of the events", 180)
        stopped.stop()
        writers.finish()
    db.wait_processed(timeout=180)

    assert writers.rolled_back > 0
    assert db.count("status = 1 AND retry_count = 0") == 200_000
    delivery = outbox.verify()
    assert len(delivery.messages) - delivery.duplicates == 200_000
    assert len({message.key for message in delivery.messages}) == 1000


@pytest.mark.concurrent
@pytest.mark.kinds("stamped", "append-only")
def test_one_worker_reads_while_it_keeps_up_and_all_do_for_a_backlog(outbox, db, kafka):
    topic = kafka.topic()
    outbox.start({"publisher.workers": 3, "publisher.batch_size": 100})
    last_statements = """SELECT query_start FROM pg_stat_activity WHERE datname = current_database()
                         AND application_name LIKE 'outbox worker%%' ORDER BY application_name"""

    def readers(events):
        before = db.sql(last_statements)
        db.insert_many(events, topic, keys=40)
        db.wait_processed()
        after = db.sql(last_statements)
        return len(after) == len(before) == 3 and sum(a != b for a, b in zip(before, after, strict=True))

    for _ in range(2):
        wait_until(lambda: readers(3) == 1, "one worker to have every partition")
        wait_until(lambda: readers(3_000) == 3, "all workers to read")
    outbox.verify(duplicates=False)
