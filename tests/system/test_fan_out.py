"""One event for several destinations: each has its own order, attempts and pause, and gets it once."""

import random

import pytest

from support import stays, wait_until
from support.invariant import check_order, first_arrivals
from support.names import unique
from support.receiver import Answer, Receiver, http_route, routes
from support.routes import QUICK, in_mode, route

pytestmark = pytest.mark.kinds

LARGE = random.Random(1).randbytes(20_000)
SMALL_TOPIC = {"max.message.bytes": 10_000}
DELIVERIES = pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])


def branches(db, event):
    return db.value("SELECT deliveries FROM outbox_messages_events WHERE id = %s", [event])


def assert_once_and_in_order(kafka, topic, count):
    messages = kafka.wait_for(topic, count)
    firsts = first_arrivals(messages)
    assert len(messages) == len(firsts) == count
    check_order(firsts, {message.id: (True, message.json()["n"]) for message in messages})
    return firsts


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@DELIVERIES
def test_each_destination_gets_each_event_once_and_in_order(outbox, db, kafka, receiver, delivery):
    audit, orders = kafka.topic(), kafka.topic()
    hook = http_route(receiver.url, "order.*", **{"continue": True})
    db.insert_many(600, "order.paid", keys=20)

    outbox.drain(in_mode(kafka, delivery), config=routes(route(audit, goes_on=True), hook, route(orders)))

    landed = {topic: assert_once_and_in_order(kafka, topic, 600) for topic in (audit, orders)}
    assert len(receiver.accepted) == 600
    receiver.assert_in_order(20)
    rows = db.sql("SELECT id::text, status, deliveries FROM outbox_messages_events")
    for event, status, noted in rows:
        places = {
            topic: {"status": 1, "partition": firsts[event].partition, "offset": firsts[event].offset}
            for topic, firsts in landed.items()
        }
        assert (status, noted) == (1, places | {"erp": {"status": 1}})
    assert db.value("SELECT count(*) FROM outbox_messages_lanes") == 0


@DELIVERIES
@pytest.mark.parametrize("trouble", ["missing", "paused"])
def test_one_that_waits_delays_no_other_and_causes_no_repeat_across_a_crash(
    outbox, db, kafka, delivery, trouble
):
    audit, orders = kafka.topic(), unique("orders")
    config = routes(route(audit, goes_on=True), route(orders))
    settings = in_mode(kafka, delivery) | {"publisher.lease": "2s"}
    if trouble == "paused":
        kafka.topic(orders)
        outbox.run("pause", "--destination", orders, config=config)
    db.insert_many(300, "order.paid", keys=10)
    instance = outbox.start(settings, config=config)
    noted = f"SELECT count(*) FROM outbox_messages_events WHERE deliveries -> '{audit}' -> 'status' = '1'"
    wait_until(lambda: db.value(noted) == 300, "the first topic to have all")
    assert db.count("status = 0 AND retry_count = 0") == 300

    instance.kill()
    db.sql("UPDATE outbox_messages_partitions SET watermark = 0, gaps = '{}'")  # so that all is read again
    db.insert_many(100, "order.paid", keys=10)
    outbox.start(settings, config=config)
    wait_until(lambda: db.value(noted) == 400, "the first topic to have the new ones")
    if trouble == "paused":
        outbox.run("resume", config=config)
    else:
        kafka.topic(orders)

    db.wait_processed(400)
    assert_once_and_in_order(kafka, audit, 400)
    assert_once_and_in_order(kafka, orders, 400)


@pytest.mark.parametrize("on_failure", ["hold", "continue"])
def test_a_refusal_fails_its_own_branch_and_a_retry_resends_only_that(
    outbox, db, kafka, receiver, on_failure
):
    audit = kafka.topic()
    hook = http_route(receiver.url, "order.*", max_attempts=2, on_failure=on_failure)
    config = routes(route(audit, goes_on=True), hook)
    bad = db.insert("order.paid", "key-0", payload={"n": 0})
    receiver.answer = lambda request: Answer(422 if request.id == bad else 200)
    db.insert_many(30, "order.paid", keys=3)
    outbox.start(QUICK, config=config)

    wait_until(lambda: db.row(bad)["status"] == 2, "the event to fail")
    db.wait_processed(20 if on_failure == "hold" else 30)
    assert_once_and_in_order(kafka, audit, 31)
    wait_until(lambda: branches(db, bad)[audit].get("status") == 1, "the other branch's mark")
    failed = branches(db, bad)["erp"]
    assert (failed["status"], failed["attempts"]) == (2, 2)
    assert "422" in failed["error"]
    assert (db.row(bad)["retry_count"], db.row(bad)["published_topic"]) == (2, "erp")
    stays(lambda: len(receiver.accepted) == (20 if on_failure == "hold" else 30), "no more is posted", 0.3)

    receiver.answer = lambda _: Answer()
    outbox.run("retry", bad, config=config)
    db.wait_processed(31)
    assert len(receiver.accepted) == 31
    assert len(kafka.read(audit)) == 31
    if on_failure == "hold":
        assert [request.json()["n"] for request in receiver.accepted[20:]] == [0, *range(1, 31, 3)]


def test_the_other_branches_of_a_failed_event_keep_their_places_through_its_retry(
    outbox, db, kafka, receiver
):
    orders = unique("orders")
    hook = http_route(receiver.url, "order.*", max_attempts=1, on_failure="continue", **{"continue": True})
    config = routes(hook, route(orders))
    bad = db.insert("order.paid", "key-0", payload={"n": 0})
    receiver.answer = lambda request: Answer(422 if request.id == bad else 200)
    db.insert_many(5, "order.paid", keys=1)
    outbox.start(QUICK, config=config)
    wait_until(lambda: len(receiver.accepted) == 5 and db.entries("failed") == 1, "the first to be passed")

    receiver.answer = lambda _: Answer()
    outbox.run("retry", bad, config=config)
    wait_until(lambda: len(receiver.accepted) == 6, "the retried branch")
    kafka.topic(orders)

    db.wait_processed(6)
    assert_once_and_in_order(kafka, orders, 6)


def test_a_branch_goes_on_while_its_event_is_failed(outbox, db, kafka, receiver):
    orders = unique("orders")
    hook = http_route(receiver.url, "order.*", max_attempts=1, **{"continue": True})
    receiver.answer = lambda _: Answer(422)
    event = db.insert("order.paid", "k")
    outbox.start(QUICK, config=routes(hook, route(orders)))
    wait_until(lambda: db.row(event)["status"] == 2, "the event to fail")

    kafka.topic(orders)

    wait_until(lambda: branches(db, event)[orders].get("status") == 1, "the other branch")
    assert db.row(event)["status"] == 2


def test_a_hold_follows_its_branch_to_a_renamed_topic(outbox, db, kafka):
    audit, small, large = kafka.topic(), kafka.topic(config={"max.message.bytes": 1000}), kafka.topic()
    big = db.insert("order.paid", "key-0", payload={"n": 0, "text": unique("x") * 300})
    db.insert_many(3, "order.paid", keys=1)
    first = outbox.start(QUICK, config=routes(route(audit, goes_on=True), route(small)))
    wait_until(lambda: db.row(big)["status"] == 2, "the event to fail")
    kafka.wait_for(audit, 4)
    first.stop()

    config = routes(route(audit, goes_on=True), route(large))
    outbox.start(QUICK, config=config)
    wait_until(lambda: large in branches(db, big), "the hold to move")
    stays(lambda: not kafka.read(large), "the stream is held", 0.5)
    outbox.run("retry", big, config=config)

    db.wait_processed(4)
    assert_once_and_in_order(kafka, large, 4)
    assert_once_and_in_order(kafka, audit, 4)


def test_an_event_is_processed_when_the_destination_that_it_waits_for_is_taken_away(outbox, db, kafka):
    audit = kafka.topic()
    event = db.insert("order.paid", "k")
    first = outbox.start(config=routes(route(audit, goes_on=True), route(unique("missing"))))
    wait_until(lambda: branches(db, event), "the first branch")
    first.stop()

    outbox.drain(config=routes(route(audit)))

    assert db.row(event)["status"] == 1
    assert len(kafka.read(audit)) == 1


def test_a_replay_and_a_copy_of_the_row_go_to_all_again(outbox, db, kafka):
    audit, orders = kafka.topic(), kafka.topic()
    config = routes(route(audit, goes_on=True), route(orders))
    event = db.insert("order.paid", "k")
    outbox.drain(config=config)

    db.sql("""INSERT INTO outbox_messages (event_type, outbox_deliveries)
              SELECT event_type, deliveries FROM outbox_messages_events""")
    outbox.run("replay", event, config=config)
    outbox.drain(config=config)

    assert [len(kafka.read(topic)) for topic in (audit, orders)] == [3, 3]


def test_a_cancelled_event_goes_to_no_more_destinations(outbox, db, kafka):
    audit, orders = kafka.topic(), unique("orders")
    config = routes(route(audit, goes_on=True), route(orders))
    cancelled, kept = db.insert("order.paid", "k"), db.insert("order.paid", "k")
    outbox.start(config=config)
    wait_until(lambda: branches(db, kept) and db.entries("waiting") == 2, "the first branches")

    outbox.run("cancel", cancelled, config=config)
    kafka.topic(orders)

    db.wait_processed(1)
    assert [message.id for message in kafka.read(orders)] == [kept]
    assert db.row(cancelled)["status"] == 3


@pytest.mark.kinds("stamped")
def test_with_no_retention_the_row_goes_when_the_last_destination_has_it(outbox, db, kafka):
    audit, orders = kafka.topic(), unique("orders")
    event = db.insert("order.paid", "k")
    settings = {"retention.processed": "0s", "retention.interval": "1h"}
    outbox.start(settings, config=routes(route(audit, goes_on=True), route(orders)))
    wait_until(lambda: branches(db, event), "the first branch")

    kafka.topic(orders)

    wait_until(lambda: db.count() == 0, "the row to go")
    assert len(kafka.read(orders)) == 1


@pytest.mark.kinds("stamped")
@pytest.mark.parametrize(
    "marker", ['status = "state"; pending = "new"; processed = "sent";', 'processed_at = "sent_at";']
)
def test_a_mapped_table_is_marked_by_its_last_branch(db_outbox, db, kafka, receiver, marker):
    db.sql("""CREATE TYPE state AS ENUM ('new', 'sent');
              CREATE TABLE app (id serial PRIMARY KEY, kind text, body text,
                                state state DEFAULT 'new', sent_at timestamptz);
              INSERT INTO app (kind, body) VALUES ('order.paid', '{}')""")
    audit = kafka.topic()
    config = f"""database = {{ table = "app"; }}; kafka = {{ brokers = "{kafka.brokers}"; }};
                 columns = {{ id = "id"; event_type = "kind"; payload = "body"; {marker} }};"""
    config += routes(route(audit, goes_on=True), http_route(receiver.url, "order.*", max_attempts=1))
    is_sent = "SELECT state = 'sent' OR sent_at IS NOT NULL FROM app"
    receiver.answer = lambda _: Answer(422)
    db_outbox.run("migrate", config=config)

    db_outbox.drain(config=config, expect=1)
    assert (db.value("SELECT status FROM app_events"), db.value(is_sent)) == (2, False)
    receiver.answer = lambda _: Answer()
    db_outbox.run("retry", "1", config=config)
    db_outbox.drain(config=config)

    assert (db.value("SELECT status FROM app_events"), db.value(is_sent)) == (1, True)
    assert (len(kafka.read(audit)), len(receiver.accepted)) == (1, 1)


@pytest.mark.kinds("stamped")
def test_exactly_once_a_branch_can_be_replayed_while_another_waits(outbox, db, kafka):
    audit = kafka.topic()
    config = routes(route(audit, goes_on=True), route(unique("missing")))
    event = db.insert("order.paid", "k")
    outbox.start(in_mode(kafka, "exactly-once"), config=config)
    leases = "SELECT bool_or(locked_until IS NULL) FROM outbox_messages_batches WHERE branch = %s"
    wait_until(lambda: branches(db, event) and db.value(leases, [audit]), "the first branch to be finished")

    outbox.run("replay", event, "--destination", audit, config=config)

    assert [message.id for message in kafka.wait_for(audit, 2)] == [event, event]


@pytest.mark.kinds("stamped")
def test_a_hold_does_not_move_onto_a_branch_that_waits(outbox, db, kafka):
    audit, small, added = kafka.topic(), kafka.topic(config=SMALL_TOPIC), unique("missing")
    event = db.insert("order.paid", "k", payload_bytes=LARGE)
    outbox.drain(QUICK, config=routes(route(audit, goes_on=True), route(small)), expect=1)
    second = outbox.start(config=routes(route(audit, goes_on=True), route(small, goes_on=True), route(added)))
    wait_until(lambda: db.entries("waiting") == 1, "the added branch to wait")
    second.stop()

    outbox.start(config=routes(route(audit, goes_on=True), route(added)))
    kafka.topic(added)

    assert [message.id for message in kafka.wait_for(added, 1)] == [event]
    assert db.row(event)["status"] == 2


@pytest.mark.kinds("stamped")
def test_a_failed_event_that_is_given_another_key_still_goes_to_its_other_destination(outbox, db, kafka):
    small, orders = kafka.topic(config=SMALL_TOPIC), unique("orders")
    config = routes(route(small, goes_on=True), route(orders))
    event = db.insert("order.paid", "k", payload_bytes=LARGE)
    first = outbox.start(QUICK, config=config)
    wait_until(lambda: db.row(event)["status"] == 2, "the event to fail")
    first.stop()

    db.sql("UPDATE outbox_messages SET message_key = 'other'")
    kafka.topic(orders)
    outbox.start(QUICK, config=config)

    assert [message.key for message in kafka.wait_for(orders, 1)] == [b"other"]
    assert [listed["id"] for listed in outbox.json("list", "--status", "failed")["events"]] == [event]


@pytest.mark.kinds("stamped")
def test_a_stream_passes_a_failed_branch_whose_sibling_has_no_answer_yet(outbox, db, kafka, receiver):
    small = kafka.topic(config=SMALL_TOPIC)
    receiver.answer = receiver.hold
    hook = http_route(receiver.url, "order.*", timeout="10m")
    db.insert("order.paid", "k", payload_bytes=LARGE)
    later = db.insert("order.paid", "k")

    outbox.start(QUICK, config=routes(route(small, goes_on=True, on_failure="continue"), hook))

    assert [message.id for message in kafka.wait_for(small, 1)] == [later]
    receiver.released.set()


@pytest.mark.kinds("stamped")
def test_the_audit_leaves_an_unread_event_with_a_cancelled_branch_in_its_place(outbox, db, kafka):
    unwanted = unique("missing")
    config = routes(route(unique("missing"), goes_on=True), route(unwanted))
    events = [db.insert("order.paid", "k") for _ in range(2)]
    first = outbox.start(config=config)
    wait_until(lambda: db.entries("waiting") == 2, "both to wait")
    outbox.run("cancel", events[0], "--destination", unwanted, config=config)
    wait_until(lambda: db.entries("cancelled") == 1, "the branch to be listed")
    first.stop()
    outbox.run("pause")
    topic = kafka.topic()
    outbox.start(config=routes(route(topic, goes_on=True), route(unwanted)))
    wait_until(lambda: db.entries("waiting") == 0, "the events to be unread again")
    place = "SELECT audit_block FROM outbox_messages_partitions WHERE partition = 0"
    for _ in range(2):  # the first step may have begun before
        db.sql("UPDATE outbox_messages_partitions SET audit_block = 999")
        wait_until(lambda: db.value(place) == 0, "a step of the audit")

    outbox.run("resume")

    assert [message.id for message in kafka.wait_for(topic, 2)] == events


@pytest.mark.kinds("stamped")
@pytest.mark.parametrize("junk", ["null", "[1]", '{"a": 1}'])
def test_junk_that_is_written_to_the_column_of_branches_is_ignored(outbox, db, kafka, junk):
    topics = [kafka.topic(), kafka.topic()]
    db.insert("order.paid", "k")
    db.sql("UPDATE outbox_messages SET outbox_deliveries = %s", [junk])
    db.insert("order.paid", "k", outbox_deliveries=junk)

    outbox.drain(config=routes(route(topics[0], goes_on=True), route(topics[1])))

    assert [len(kafka.read(topic)) for topic in topics] == [2, 2]
