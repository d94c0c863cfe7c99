"""`retry`, `cancel` and `replay` with --destination, on events that have several."""

import pytest

from support import wait_until
from support.receiver import Answer, Receiver, http_route, routes
from support.routes import QUICK, route
from support.tables import MAPPED

pytestmark = pytest.mark.kinds


class Fan:
    """Each event goes to the receivers `a` and `b`, and to a topic."""

    def __init__(self, outbox, a, b, topic):
        self.outbox, self.a, self.b, self.topic = outbox, a, b, topic
        self.configure()

    def configure(self, **members):
        hooks = (
            http_route(receiver.url, "order.*", name, max_attempts=1, **{"continue": True}, **members)
            for name, receiver in (("a", self.a), ("b", self.b))
        )
        self.config = routes(*hooks, route(self.topic))

    def start(self):
        return self.outbox.start(QUICK, config=self.config)

    def json(self, *args, **options):
        return self.outbox.json(*args, config=self.config, **options)

    def wait(self, event, a, b, topic="processed"):
        def statuses():
            [listed] = self.json("list", event)["events"]
            return {each["destination"]: each["status"] for each in listed["deliveries"]}

        wanted = {"a": a, "b": b, self.topic: topic}
        wait_until(lambda: statuses() == wanted, str(wanted))

    def arrived(self):
        return [each.id for each in self.a.accepted], [each.id for each in self.b.accepted]


@pytest.fixture
def fan(outbox, kafka):
    with Receiver() as a, Receiver() as b:
        yield Fan(outbox, a, b, kafka.topic(partitions=1))


def refuse(receiver, event, text=b"no"):
    receiver.answer = lambda request: Answer(422, text) if request.id == event else Answer()


@pytest.mark.parametrize("on_failure", ["hold", "continue"])
def test_of_two_failed_branches_one_is_retried_and_the_other_cancelled(fan, db, kafka, on_failure):
    fan.configure(on_failure=on_failure)
    bad, behind = db.insert("order.paid", "k"), db.insert("order.paid", "k")
    refuse(fan.a, bad, b"not for a")
    refuse(fan.b, bad, b"not for b")
    fan.start()
    fan.wait(bad, "failed", "failed")
    if on_failure == "continue":
        fan.wait(behind, "processed", "processed")
    refuse(fan.a, None)
    refuse(fan.b, None)

    assert "Nothing changed" in fan.json("retry", "--destination", fan.topic)["message"]
    assert (
        "processed for that destination"
        in fan.json("retry", bad, "--destination", fan.topic, expect=1)["skips"][0]["message"]
    )
    assert fan.json("retry", "--destination", "a", "--expect", 1)["message"] == "Retried 1 event for a."
    fan.wait(bad, "processed", "failed")
    assert (db.row(bad)["status"], db.row(bad)["error_message"]) == (2, "HTTP 422: not for b")
    assert fan.json("cancel", "--status", "failed", "--destination", "b")["changed"] == 1

    fan.wait(behind, "processed", "processed")
    assert db.row(bad)["status"] == 3
    assert fan.arrived() == ([bad, behind] if on_failure == "hold" else [behind, bad], [behind])
    assert len(kafka.read(fan.topic)) == 2
    changes = fan.json("trace", bad)["changes"]
    assert [(each["action"], each["branch"], each["old_status"], each["old_error"]) for each in changes] == [
        ("cancel", "b", "failed", "HTTP 422"),
        ("retry", "a", "failed", "HTTP 422"),
    ]

    assert fan.json("replay", "--destination", "b", "--status", "cancelled")["changed"] == 1
    db.wait_processed(2)
    assert (len(fan.a.accepted), fan.arrived()[1]) == (2, [behind, bad])


def test_without_a_destination_only_the_failed_branches_are_retried(fan, db, kafka):
    event = db.insert("order.paid", "k")
    refuse(fan.a, event)
    fan.start()
    fan.wait(event, "failed", "processed")
    refuse(fan.a, None)
    assert fan.json("retry", "--all")["changed"] == 1
    db.wait_processed(1)
    assert (fan.arrived(), len(kafka.read(fan.topic))) == (([event], [event]), 1)


@pytest.mark.parametrize("state", ["unread", "delayed", "waiting"])
def test_a_branch_that_was_never_tried_is_cancelled_alone(fan, db, kafka, state):
    later = {"deliver_at": db.value("SELECT now() + interval '2 s'")} if state == "delayed" else {}
    events = [db.insert("order.paid", "k", **later) for _ in range(3)]
    if state == "waiting":
        for name in ("a", "b", fan.topic):
            fan.json("pause", "--destination", name)
        fan.start()
        wait_until(lambda: db.count("state = 'waiting'", table="outbox_messages_lanes") == 9, "the entries")

    assert fan.json("cancel", events[0], "--destination", "b")["changed"] == 1

    fan.wait(events[0], "pending", "cancelled", "pending")
    fan.json("resume")
    if state != "waiting":
        fan.start()
    db.wait_processed()
    assert (fan.arrived(), len(kafka.read(fan.topic))) == ((events, events[1:]), 3)
    assert [db.row(event)["status"] for event in events] == [3, 1, 1]


def test_a_branch_is_replayed_alone_also_while_another_waits_and_keeps_its_place(fan, db, kafka):
    done = db.insert("order.paid", "k")
    fan.start()
    db.wait_processed(1)
    fan.json("pause", "--destination", "b")
    first, second = db.insert("order.paid", "k"), db.insert("order.paid", "k")
    fan.wait(second, "processed", "pending")

    assert fan.json("replay", "--destination", "b", "--dry-run")["changed"] == 1
    assert fan.json("replay", "--destination", "a", "--dry-run")["changed"] == 3
    fan.json("replay", first, "--destination", "a")
    fan.a.wait_for(4)
    fan.json("replay", done, "--destination", "a")
    fan.a.wait_for(5)
    fan.json("resume")

    db.wait_processed(3)
    assert fan.arrived() == ([done, first, second, first, done], [done, first, second])
    assert len(kafka.read(fan.topic)) == 3
    wait_until(lambda: db.count(table="outbox_messages_lanes") == 0, "the entries to go")


def test_two_branches_are_replayed_one_after_the_other_while_nothing_runs(fan, outbox, db, kafka):
    events = [db.insert("order.paid", "k") for _ in range(3)]
    outbox.drain(config=fan.config)
    for name in ("a", "b"):
        assert fan.json("replay", "--destination", name)["changed"] == 3
    outbox.drain(config=fan.config)
    assert (fan.arrived(), len(kafka.read(fan.topic))) == ((events * 2, events * 2), 3)
    assert db.count("status = 1") == 3


def test_only_the_branch_in_flight_is_too_late_to_cancel(fan, db):
    event = db.insert("order.paid", "k")
    fan.a.answer = fan.a.hold
    refuse(fan.b, event)
    fan.start()
    fan.a.wait_for(1)
    fan.wait(event, "pending", "failed")

    for command in (["cancel", event, "--destination", "a"], ["cancel", event], ["erase", event]):
        assert fan.json(*command, expect=1)["skips"][0]["why"] == "in_flight"
    assert fan.json("cancel", event, "--destination", "b")["changed"] == 1

    fan.a.released.set()
    fan.wait(event, "processed", "cancelled")
    assert (len(fan.a.requests), db.row(event)["status"]) == (1, 3)


def test_only_the_branch_that_went_to_the_dead_letter_topic_is_replayed_as_one(fan, db, kafka):
    fan.configure(dead_letter_topic=kafka.topic())
    event = db.insert("order.paid", "k")
    refuse(fan.a, event)
    fan.start()
    fan.wait(event, "dead-lettered", "processed")
    refuse(fan.a, None)

    for name, count in (("b", 0), ("a", 1)):
        assert fan.json("replay", "--status", "dead-lettered", "--destination", name)["changed"] == count

    fan.wait(event, "processed", "processed")
    assert fan.arrived() == ([event], [event])


@pytest.mark.kinds("stamped")
@pytest.mark.parametrize("table", MAPPED.values(), ids=MAPPED)
def test_a_branch_of_a_mapped_tables_event_is_cancelled_and_replayed(new_outbox, db, kafka, table):
    first, second = kafka.topic(), kafka.topic()
    db.sql(table.create)
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings |= table.settings
    outbox.run("migrate")
    config = routes(route(first, "*", goes_on=True), route(second, "*"))
    event = table.write(db, "order.paid")

    outbox.run("cancel", "--destination", second, config=config)
    outbox.drain(config=config)
    assert (len(kafka.read(first)), len(kafka.read(second))) == (1, 0)
    outbox.run("replay", event, "--destination", second, config=config)
    outbox.drain(config=config)

    assert (len(kafka.read(first)), len(kafka.read(second)), table.count(db, done=True)) == (1, 1, 1)
