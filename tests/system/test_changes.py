"""`retry`, `cancel`, `replay`, `pause` and `resume`: alone, and beside running instances."""

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from support import stays, unique, wait_until

pytestmark = pytest.mark.kinds

PENDING, PROCESSED, FAILED, CANCELLED = range(4)
FAIL_AT_ONCE = {"retry.max_attempts": 1}
NO_SUCH_ID = "00000000-0000-0000-0000-000000000000"


@pytest.fixture
def ops(db_outbox, table_kind):
    db_outbox.migrate(table_kind)
    return db_outbox


def statuses(db, events):
    return [db.row(event)["status"] for event in events]


@pytest.mark.kinds("stamped", "unstamped")  # a row that is appended as failed is not listed as such
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("retry", [PENDING, PROCESSED, PENDING, CANCELLED]),
        ("cancel", [CANCELLED, PROCESSED, CANCELLED, CANCELLED]),
        ("replay", [PENDING, PENDING, FAILED, CANCELLED]),
    ],
)
def test_a_change_needs_a_choice_and_touches_only_its_statuses(ops, db, command, expected):
    events = [db.insert("a", status=status) for status in range(4)]
    count = sum(was != now for was, now in enumerate(expected))

    assert "--all" in ops.run(command, expect=2).stderr
    assert ops.json(command, "--all", "--dry-run")["changed"] == count
    assert statuses(db, events) == [0, 1, 2, 3]
    assert db.count(table="outbox_messages_changes") == 0

    assert ops.json(command, "--all")["changed"] == count
    assert statuses(db, events) == expected


@pytest.mark.kinds("stamped", "unstamped")
def test_events_that_are_left_alone_are_named_with_the_reason(ops, db):
    soon = db.value("SELECT now() + interval '1 hour'")
    free = db.insert("a")
    why = {
        NO_SUCH_ID: "not_found",
        db.insert("a", status=PROCESSED): "wrong_status",
        db.insert("a", locked_by="relay@outbox", locked_until=soon): "in_flight",
        (stamped := db.insert("a")): "in_flight",
        (locked := db.insert("a")): "locked",
    }
    db.sql("UPDATE outbox_messages SET outbox_transaction = 'relay:7' WHERE id = %s", [stamped])
    db.connect().execute("SELECT FROM outbox_messages WHERE id = %s FOR UPDATE", [locked])

    result = ops.json("cancel", free, free, *why, expect=1)

    assert (result["changed"], result["uncertain"]) == (1, 0)
    assert {skip["id"]: skip["why"] for skip in result["skips"]} == why
    assert db.count("status = 3") == db.count(table="outbox_messages_changes") == 1


def test_cancel_admits_that_a_dead_instance_may_have_sent_the_event(ops, db):
    event = db.insert("a", locked_by="dead@outbox", locked_until="2020-01-01")
    assert "may have been sent" in ops.run("cancel", event).stdout


def test_a_status_that_the_command_is_not_for_is_refused(ops):
    assert "retry is for failed events" in ops.run("retry", "--status", "processed", expect=2).stderr


def test_replay_undoes_a_cancel_and_trace_shows_both(ops, db):
    event = db.insert("a", status=FAILED, retry_count=3, error_message="boom")
    ops.run("cancel", event, "--reason", "by mistake", env={"SUDO_USER": "ann"})
    ops.run("replay", "--status", "cancelled")

    row = db.row(event)
    assert (row["status"], row["retry_count"], row["error_message"], row["processed_at"]) == (
        0,
        0,
        None,
        None,
    )
    replay, cancel = ops.json("trace", event)["changes"]
    assert (replay["action"], replay["old_status"]) == ("replay", "cancelled")
    assert (cancel["reason"], cancel["old_error"], cancel["old_attempts"]) == ("by mistake", "boom", 3)
    assert cancel["by"].startswith("ann@")


def test_the_record_of_changes_levels_off(ops, db):
    db.insert_many(2500, "a")
    ops.run("cancel", "--all")
    db.sql("UPDATE outbox_messages_changes SET changed_at = now() - interval '91 days' WHERE number <= 2400")
    ops.run("pause")
    assert db.count(table="outbox_messages_changes") == 101


def test_the_incident_of_an_event_too_large_for_its_topic(outbox, db, kafka):
    topic = kafka.topic(config={"max.message.bytes": "2000"})
    first = db.insert(topic, "order-1")
    large = db.insert(topic, "order-1", {"pad": "".join(f"{n:x}" for n in range(3000))})
    behind = [db.insert(topic, "order-1") for _ in range(3)]
    other = db.insert(topic, "order-2")
    outbox.start(FAIL_AT_ONCE | {"publisher.name": "relay-1"})

    wait_until(lambda: outbox.json("status")["held"] == 3 and db.count("status = 1") == 2, "the hold")
    status = outbox.json("status")
    [hold] = status["holds"]
    assert (hold["id"], hold["destination"], hold["key"], hold["events"]) == (large, topic, "order-1", 3)
    assert "too large" in hold["cause"]
    assert (status["failed"], status["backlog"], status["held_streams"]) == (1, 3, 1)
    assert [(each["name"], each["partitions"]) for each in status["instances"]] == [("relay-1", [*range(16)])]
    screen = outbox.run("status").stdout
    assert large in screen
    assert "0-15" in screen
    assert [each["id"] for each in outbox.json("list", "--status", "held")["events"]] == behind
    assert outbox.json("trace", behind[0])["event"]["held_by"] == large
    assert [each["answer"] for each in outbox.json("trace", large)["boundaries"]] == ["yes", "no"]

    limit = ConfigEntry("max.message.bytes", "100000", incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[limit])
    kafka.admin.incremental_alter_configs([resource])[resource].result()
    wait_until(
        lambda: (
            kafka.admin.describe_configs([resource])[resource].result()["max.message.bytes"].value == "100000"
        )
    )
    assert (
        "Retried 1 event." in outbox.run("retry", "--error", "too large", "--reason", "limit raised").stdout
    )

    db.wait_processed(6)
    assert [each.id for each in kafka.read(topic) if each.id != other] == [first, large, *behind]
    assert "limit raised" in outbox.run("trace", large).stdout
    status = outbox.json("status")
    assert (status["failed"], status["backlog"], status["holds"]) == (0, 0, [])


def test_cancelling_a_failed_event_releases_its_stream_but_not_what_is_cancelled_with_it(outbox, db, kafka):
    topic = kafka.topic()
    for key, count in (("kept-", 5), ("dropped-", 3000)):
        db.insert(topic, key + "0", {"pad": "x" * 5000})
        db.insert_many(count, topic, keys=1, prefix=key)
    outbox.start(FAIL_AT_ONCE | {"publisher.max_event_size": "4kB"})
    wait_until(lambda: outbox.json("status")["held"] == 3005, "both holds")

    assert outbox.json("cancel", "--key", "dropped-0")["changed"] == 3001
    last_transaction = "changed_at = (SELECT max(changed_at) FROM outbox_messages_changes)"
    assert db.count(f"old_status = 2 AND {last_transaction}", table="outbox_messages_changes") == 1
    assert outbox.json("cancel", "--status", "failed")["changed"] == 1

    db.wait_processed(5)
    assert [each.key for each in kafka.read(topic)] == [b"kept-0"] * 5
    outbox.verify()


def test_cancelling_an_event_in_flight_comes_too_late(outbox, db, kafka, kafka_proxy):
    topic = kafka.topic(partitions=1)
    db.insert(topic, "k")
    outbox.start({"kafka.brokers": kafka_proxy.address})
    db.wait_processed(1)
    kafka_proxy.silence("replies")
    event = db.insert(topic, "k")
    kafka.wait_for(topic, 2)

    assert "too late" in outbox.run("cancel", event, expect=1).stdout
    assert outbox.json("trace", event)["boundaries"][1]["answer"] == "yes"

    kafka_proxy.restore()
    db.wait_processed(2)


def test_what_cancel_reports_under_load_is_what_happened(outbox, db, kafka):
    topic = kafka.topic()
    outbox.start({"publisher.batch_size": 20})
    cancelled = 0
    for round_ in range(1, 5):
        db.insert_many(1500, topic, keys=20)
        wait_until(lambda done=round_ * 1500 - 1500: db.count("status <> 0") > done, "some progress")
        result = outbox.json("cancel", "--all", expect=None)
        assert result["uncertain"] == 0
        cancelled += result["changed"]
        db.wait_processed()

    assert db.count("status = 3") == cancelled
    assert len(outbox.verify(duplicates=False).messages) == 6000 - cancelled


def test_replay_sends_the_same_events_again_in_their_order(outbox, db, kafka):
    topic = kafka.topic(partitions=1)
    db.insert_many(1500, topic, keys=1)
    outbox.drain()
    assert outbox.json("replay", "--destination", topic, "--since", "1h")["changed"] == 1500
    outbox.drain()

    messages = kafka.read(topic)
    sent = [(each.id, each.key, each.value) for each in messages]
    assert sent[1500:] == sent[:1500]
    trace = outbox.json("trace", messages[7].id)
    assert (trace["changes"][0]["old_offset"], trace["event"]["offset"]) == (7, 1507)


@pytest.mark.parametrize("everything", [False, True])
def test_an_event_written_right_after_a_pause_waits(outbox, db, kafka, everything):
    topic = kafka.topic()
    outbox.start({"publisher.poll_interval": "2ms"})
    for sent in range(3):
        outbox.run("pause", *([] if everything else ["--destination", topic]))
        db.insert(topic)
        stays(lambda sent=sent: db.count("status = 1") == sent, "the pause", 0.3)
        outbox.run("resume")
        db.wait_processed()


def test_a_pause_stops_one_destination_or_all_until_it_is_resumed(outbox, db, kafka):
    paused, free = kafka.topic(), kafka.topic()
    outbox.run("pause", "--destination", paused, "--reason", "moving")
    assert not outbox.json("pause", "--destination", paused)["changed"]
    db.insert_many(50, paused, keys=5)
    db.insert_many(50, free, keys=5)
    instance = outbox.start()
    db.wait_processed(50)
    status = outbox.json("status")
    assert [(each["destination"], each["reason"]) for each in status["pauses"]] == [(paused, "moving")]
    assert (status["paused"], status["backlog"]) == (False, 50)
    wait_until(lambda: [each["events"] for each in outbox.json("status")["waiting"]] == [50], "the wait")

    instance.stop()
    outbox.run("pause")
    outbox.start()
    db.insert(free)
    assert "(all)" in outbox.run("resume", "--destination", paused).stdout
    wait_until(lambda: outbox.json("status")["instances"], "the instance")
    stays(lambda: db.count("status = 0") == 51, "the pause")

    assert outbox.json("resume")["pauses"] == []
    db.wait_processed(101)
    outbox.verify(duplicates=False)


def test_the_documented_rights_suffice_and_reveal_another_roles_open_transaction(outbox, db, kafka):
    role, topic = unique("operator"), kafka.topic()
    db.sql(f"""CREATE ROLE {role} LOGIN;
               GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role};
               GRANT SELECT, USAGE ON outbox_messages_seq TO {role}""")
    outbox.env["OUTBOX_DATABASE_URL"] = db.url_with(user=role)
    writer = db.connect()
    db.insert(topic, conn=writer)
    event = db.insert(topic)
    outbox.start()
    db.wait_processed(1)

    [pinning] = wait_until(lambda: outbox.json("status")["open_transactions"], "the open transaction")

    assert (pinning["pid"], pinning["age_seconds"]) == (writer.info.backend_pid, None)
    for command in (["pause"], ["replay", event], ["resume"], ["list"], ["trace", event], ["reconcile"]):
        outbox.run(*command)
