"""While the application holds a lock on a row, at most that row's stream waits."""

import re

import pytest

from support import wait_until
from support.traps import KafkaTrap, Request, delivery_settings, limit_event_size

pytestmark = pytest.mark.kinds("stamped", "unstamped")

OTHERS = 100  # keys enough to meet every partition
LONE_AND_DELETING = {"publisher.distributed": False, "retention.processed": "0s"}


@pytest.fixture(params=["at-least-once", "exactly-once"])
def delivery(request, outbox, kafka):
    outbox.settings |= delivery_settings(kafka, request.param)
    return request.param


@pytest.fixture
def topic(kafka):
    return kafka.topic()


@pytest.fixture
def trap(kafka, cleanup):
    return cleanup.enter_context(KafkaTrap(kafka))


def lock(db, where="message_key = 'locked'"):
    """Returns the connection that holds the locks."""
    holder = db.connect()
    assert holder.execute(f"SELECT FROM outbox_messages WHERE status = 0 AND {where} FOR UPDATE").rowcount
    return holder


def lock_in_flight(outbox, db, trap, args=("run",)):
    """Starts an instance, and locks the row once its event is on the way to the broker."""
    trap.hold(Request.PRODUCE)
    instance = outbox.start({"kafka.brokers": trap.address}, args=args)
    trap.wait()
    holder = lock(db)
    trap.release()
    return instance, holder


def assert_others_go(db, topic):
    """Twice, as a worker might get stuck only after its first batch."""
    for _ in range(2):
        db.insert_many(OTHERS, topic, keys=OTHERS)
        wait_until(lambda: not db.count("status <> 1 AND message_key LIKE 'key-%'"), "the other keys' events")


def wait_status_names_the_lock(outbox):
    wait_until(
        lambda: re.search("row is locked", outbox.run("status", expect=None).stdout),
        "status to name the lock",
    )


def assert_all_go_once(outbox, db, holder):
    holder.rollback()
    db.wait_processed()
    assert not db.count("status <> 1 OR retry_count > 0")
    outbox.verify(duplicates=False)


def test_a_row_that_was_locked_before_it_was_read_holds_only_its_stream(outbox, db, topic, delivery):
    db.insert(topic, "locked")
    holder = lock(db)
    db.insert(topic, "locked")
    outbox.start()

    assert_others_go(db, topic)
    wait_status_names_the_lock(outbox)
    assert db.count("status = 0") == 2
    assert_all_go_once(outbox, db, holder)


def test_a_row_that_is_locked_in_flight_holds_only_its_stream(outbox, db, topic, trap, delivery):
    db.insert(topic, "locked")
    _, holder = lock_in_flight(outbox, db, trap)
    db.insert(topic, "locked")

    assert_others_go(db, topic)
    assert_all_go_once(outbox, db, holder)


def test_status_names_a_lock_that_was_taken_in_flight(outbox, db, topic, trap):
    db.insert(topic, "locked")
    lock_in_flight(outbox, db, trap)
    wait_status_names_the_lock(outbox)


def test_a_drain_sends_the_rest_and_exits_1(outbox, db, topic, delivery):
    db.insert(topic, "locked")
    holder = lock(db)
    db.insert_many(OTHERS, topic)

    assert "locked" in outbox.drain(expect=1, timeout=60).stderr
    assert db.count("status = 1") == OTHERS
    holder.rollback()
    outbox.drain()
    assert len(outbox.verify(duplicates=False).messages) == OTHERS + 1


def test_a_drain_exits_1_for_a_row_that_is_locked_in_flight(outbox, db, topic, trap, delivery):
    db.insert(topic, "locked")
    drain, holder = lock_in_flight(outbox, db, trap, args=("run", "--drain"))

    drain.wait(expect=1)
    assert "locked" in drain.log
    holder.rollback()
    outbox.drain()
    assert db.count("status = 1") == 1
    outbox.verify(duplicates=delivery == "at-least-once")


def lock_until_due(outbox, db, topic, other_topic):
    """Starts an instance, and locks a row that it has found to be delayed."""
    outbox.run("pause", "--destination", topic)  # so that it cannot go before it is locked
    outbox.start()
    assert_others_go(db, other_topic)
    due = db.value("SELECT now() + interval '2 s'")
    db.insert(topic, "locked", deliver_at=due)
    assert_others_go(db, other_topic)
    holder = lock(db)
    outbox.run("resume", "--destination", topic)
    wait_until(lambda: db.value("SELECT now() > %s", [due]), "the event to be due")
    return holder


def test_a_locked_row_that_becomes_due_holds_only_its_stream(outbox, db, kafka, topic, delivery):
    holder = lock_until_due(outbox, db, topic, kafka.topic())
    db.sql(
        """INSERT INTO outbox_messages (event_type, message_key, deliver_at)
           SELECT %s, 'key-delayed-' || i, now() + interval '1 s' FROM generate_series(1, %s) i""",
        [topic, OTHERS],
    )

    assert_others_go(db, topic)
    assert_all_go_once(outbox, db, holder)


def test_status_names_a_lock_on_a_row_that_becomes_due(outbox, db, kafka, topic):
    lock_until_due(outbox, db, topic, kafka.topic())
    wait_status_names_the_lock(outbox)


@pytest.mark.parametrize("refuser", ["publisher", "broker"])
def test_a_locked_row_that_is_failing_holds_only_its_stream(
    outbox, db, kafka, topic, trap, delivery, refuser
):
    outbox.settings |= {"retry.max_attempts": 1}
    limit_event_size(kafka, topic, 50_000)
    failing = db.insert(topic, "locked", {"pad": "x" * 100_000})
    if refuser == "broker":
        _, holder = lock_in_flight(outbox, db, trap)
    else:
        holder = lock(db)
        outbox.start({"publisher.max_event_size": "50kB"})
    follower = db.insert(topic, "locked")

    assert_others_go(db, topic)
    holder.rollback()
    wait_until(lambda: db.row(failing)["status"] == 2, "the event to fail")
    assert_others_go(db, topic)
    assert db.row(failing)["retry_count"] == 1
    assert db.row(follower)["status"] == 0
    outbox.run("cancel", failing)
    db.wait_processed()
    outbox.verify(duplicates=False)


def test_more_locked_rows_than_fit_in_memory_hold_only_their_streams(outbox, db, topic, delivery):
    db.insert_many(3_000, topic, keys=3_000, size=1_000, prefix="locked-")
    holder = lock(db, "true")
    outbox.start({"publisher.batch_size": 100, "publisher.max_in_flight": "2MB"})

    assert_others_go(db, topic)
    assert_all_go_once(outbox, db, holder)


@pytest.mark.parametrize("count", [1, 3_000], ids=["one", "more than fit in memory"])
def test_a_lone_instance_that_deletes_passes_locked_rows(outbox, db, kafka, topic, count):
    db.insert_many(count, topic, keys=count, size=1_000, prefix="locked-")
    holder = lock(db, "true")
    outbox.start(LONE_AND_DELETING | {"publisher.batch_size": 100, "publisher.max_in_flight": "2MB"})

    assert_others_go(db, topic)
    holder.rollback()
    wait_until(lambda: not db.count(), "the rows to be deleted")
    sent = [message.json()["n"] for message in kafka.read(topic)]
    assert sorted(sent) == list(range(1, count + 2 * OTHERS + 1))


@pytest.mark.parametrize("when", ["before the read", "in flight"])
def test_a_locked_row_holds_up_no_handover(outbox, db, topic, trap, delivery, when):
    db.insert(topic, "locked")
    if when == "in flight":
        first, holder = lock_in_flight(outbox, db, trap)
    else:
        holder = lock(db)
        first = outbox.start()
    db.insert(topic, "locked")
    assert_others_go(db, topic)

    outbox.start()
    owners = "SELECT count(DISTINCT instance) FROM outbox_messages_leases"
    wait_until(lambda: db.value(owners) == 2, "the partitions to be shared")
    assert_others_go(db, topic)
    first.stop(expect=None)
    assert_others_go(db, topic)

    holder.rollback()
    db.wait_processed()
    # The first could not mark what it had sent, so only exactly-once can know of that.
    assert outbox.verify().duplicates <= ((when, delivery) == ("in flight", "at-least-once"))
