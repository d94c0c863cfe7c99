"""Leases under frozen instances and slow acknowledgements, and attempts under many instances."""

from itertools import pairwise

import pytest

from support import stays, wait_until
from support.traps import Gate, KafkaTrap, Request, limit_event_size

pytestmark = pytest.mark.kinds

VERSIONS = "SELECT id, xmin::text FROM outbox_messages ORDER BY id"


def owners(db):
    return db.value("SELECT count(DISTINCT instance) FROM outbox_messages_leases")


@pytest.mark.concurrent
@pytest.mark.parametrize("second_name", ["second", "first"], ids=["two names", "one name"])
def test_an_instance_that_wakes_after_its_lease_changes_no_row(outbox, db, kafka, cleanup, second_name):
    """It wakes to acknowledgements of rows that its successor has in flight."""
    topic = kafka.topic()
    db.insert_many(500, topic)
    traps = [cleanup.enter_context(KafkaTrap(kafka)) for _ in range(2)]
    for trap in traps:
        trap.hold(Request.PRODUCE, "replies")
    first = outbox.start(
        {"publisher.name": "first", "publisher.lease": "1s", "kafka.brokers": traps[0].address}
    )
    traps[0].wait()
    first.freeze()
    tokens = db.value("SELECT array_agg(token) FROM outbox_messages_leases")

    second = outbox.start(
        {"publisher.name": second_name, "publisher.lease": "1m", "kafka.brokers": traps[1].address}
    )
    traps[1].wait()
    taken = "token <> ALL (%s)"
    wait_until(lambda: db.count(taken, [tokens], table="outbox_messages_leases") == 16, "the takeover")
    second.freeze()
    idle = "datname = current_database() AND state = 'active' AND pid <> pg_backend_pid()"
    wait_until(lambda: not db.count(idle, table="pg_stat_activity"), "the last statements to end")
    db.insert_many(100, topic)
    before = db.sql(VERSIONS)

    traps[0].release()
    first.thaw()
    stays(lambda: db.sql(VERSIONS) == before, "no row changes", 2)
    first.stop()
    assert db.sql(VERSIONS) == before
    traps[1].release()
    second.thaw()
    db.wait_processed()
    outbox.verify()


@pytest.mark.parametrize("step", ["lease", "mark"])
def test_an_instance_that_freezes_during_a_write_blocks_no_takeover(outbox, db, kafka, step):
    db.insert_many(2_000, kafka.topic(), size=2_000)
    gate = Gate(db, step)
    first = outbox.start({"publisher.lease": "1s"})
    gate.wait()
    first.freeze()
    gate.open()
    outbox.start()
    db.wait_processed()
    first.thaw()
    first.stop()
    outbox.verify()


def test_an_instance_that_freezes_while_reading_rows_blocks_no_takeover(outbox, db, kafka, new_proxy):
    db.insert_many(120, kafka.topic(), size=500_000)
    link = new_proxy(db.server.port)
    link.delay(0.02)
    first = outbox.start(
        {"publisher.lease": "2s", "publisher.workers": 1, "publisher.max_in_flight": "128MB"}
        | {"database.url": db.url_with(link.port)}
    )
    wait_until(lambda: db.count("locked_by IS NOT NULL"), "a leased batch")
    link.silence("replies")
    first.freeze()
    outbox.start()
    db.wait_processed()
    link.restore()
    first.thaw()
    first.stop()
    outbox.verify()


@pytest.mark.concurrent
def test_acknowledgements_slower_than_the_lease_cause_no_repeat(outbox, db, kafka, cleanup):
    topic = kafka.topic()
    trap = cleanup.enter_context(KafkaTrap(kafka))
    for _ in range(2):
        outbox.start({"publisher.lease": "3s", "kafka.brokers": trap.address})
    shares = "SELECT array_agg(n) FROM (SELECT count(*) n FROM outbox_messages_leases GROUP BY instance) s"
    wait_until(lambda: db.value(shares) == [8, 8], "equal shares")
    leases = "SELECT * FROM outbox_messages_leases ORDER BY partition"
    before = db.sql(leases)

    trap.hold(Request.PRODUCE)
    db.insert_many(1_000, topic)
    trap.wait()
    stays(lambda: db.sql(leases) == before and not db.count("status <> 0"), "the leases are kept", 7)
    trap.release()
    db.wait_processed()
    outbox.verify(duplicates=False)
    assert db.count("retry_count > 0") == 0


@pytest.mark.parametrize("instances", [1, 4])
@pytest.mark.kinds("stamped")
def test_more_instances_do_not_hasten_the_attempts_of_a_failing_event(outbox, db, kafka, instances):
    topic = kafka.topic()
    limit_event_size(kafka, topic, 1_000)
    db.sql("""CREATE TABLE attempts (number int, at timestamptz DEFAULT clock_timestamp());
              CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
              AS 'BEGIN INSERT INTO public.attempts VALUES (NEW.retry_count); RETURN NULL; END';
              CREATE TRIGGER note AFTER UPDATE ON outbox_messages FOR EACH ROW
              WHEN (NEW.retry_count <> OLD.retry_count) EXECUTE FUNCTION note()""")
    for _ in range(instances):
        outbox.start({"retry.backoff": "400ms", "retry.max_attempts": 4, "publisher.lease": "3s"})
    wait_until(lambda: owners(db) == instances, "every instance to have a share")

    event = db.insert(topic, "key", {"pad": "x" * 5_000})
    wait_until(lambda: db.row(event)["status"] == 2, "the event to fail")
    numbers, times = zip(*db.sql("SELECT * FROM attempts ORDER BY at"), strict=True)
    assert numbers == (1, 2, 3, 4)
    for (earlier, later), backoff in zip(pairwise(times), (0.4, 0.8, 1.6), strict=True):
        assert (later - earlier).total_seconds() >= backoff / 2  # the least that jitter leaves
