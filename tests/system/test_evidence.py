"""`trace` and `reconcile`, against a real broker."""

import json

import pytest
from confluent_kafka import TopicPartition

from support import free_port, stays, unique, wait_until

KINDS = ("present", "missing", "expired", "compacted", "unknown")


def counts(report):
    return {kind: report[kind] for kind in KINDS if report[kind]}


def boundary(trace, kind):
    [line] = [each for each in trace["boundaries"] if each["boundary"] == kind]
    return line["answer"], line["evidence"]


def produce(kafka, topic, *records):
    producer = kafka.producer()
    for record in records:
        producer.produce(topic, **record)
    assert producer.flush(60) == 0


@pytest.mark.parametrize("format_", ["plain", "cloudevents-structured"])
def test_trace_compares_the_record_with_the_row(outbox, db, kafka, format_):
    outbox.settings["kafka.default_format"] = format_
    event = db.insert(kafka.topic(), "k", '{"big": 123456789012345678901234567890, "price": 19.99}')
    outbox.drain()
    answer, evidence = boundary(outbox.json("trace", event), "broker")
    assert answer == "yes"
    assert "offset 0 has its id, and the row's key and value" in evidence

    db.sql("UPDATE outbox_messages SET payload = '{}'")
    assert "value differs" in boundary(outbox.json("trace", event), "broker")[1]


def test_trace_keeps_accepted_passed_and_applied_apart(outbox, db, kafka, postgres, new_outbox):
    topic, group = kafka.topic(partitions=1), unique("group")
    consumer_db = postgres.create_database()
    new_outbox(consumer_db, migrate=False).run("migrate", "--inbox")
    first, second = db.insert(topic, "k"), db.insert(topic, "k")

    def answers(event):
        trace = outbox.json("trace", event, "--group", group, "--inbox-url", consumer_db.url, expect=None)
        return [each["answer"] for each in trace["boundaries"]]

    assert answers(first) == ["yes", "no", "unknown", "no"]
    outbox.drain()
    assert answers(first) == ["yes", "yes", "unknown", "no"]
    consumer = kafka.consumer(**{"group.id": group})
    consumer.commit(offsets=[TopicPartition(topic, 0, 1)], asynchronous=False)
    consumer.close()
    assert answers(first) == ["yes", "yes", "yes", "no"]
    consumer_db.sql("SELECT inbox_accept('billing', '/shop', %s, 'content'::text)", [first])
    assert answers(first) == ["yes", "yes", "yes", "yes"]
    assert answers(second) == ["yes", "yes", "no", "no"]

    db.sql("DELETE FROM outbox_messages")
    assert answers(first) == ["unknown", "unknown", "unknown", "yes"]
    outbox.run("trace", first, expect=1)


def test_a_broker_that_is_away_is_no_evidence(outbox, db, kafka, kafka_proxy):
    event = db.insert(kafka.topic(), status=1)
    kafka_proxy.refuse()
    away = {"kafka.brokers": kafka_proxy.address}
    repair = outbox.start(away, args=("reconcile", "--repair"))

    assert boundary(outbox.json("trace", event, settings=away), "broker")[0] == "unknown"
    repair.wait(expect=1)
    assert "cannot read topic" in repair.log
    assert db.row(event)["status"] == 1


def test_reconcile_finds_rows_marked_by_hand_and_repairs_them_under_their_ids(outbox, db, kafka):
    topic = kafka.topic()
    db.insert_many(300, topic)
    outbox.drain()
    db.sql("UPDATE outbox_messages SET published_offset = NULL WHERE outbox_seq % 3 = 0")
    db.sql("UPDATE outbox_messages SET published_offset = published_offset + 1 WHERE outbox_seq % 3 = 1")
    assert counts(outbox.json("reconcile")) == {"present": 300}
    lost = [db.insert(topic, f"lost-{n}") for n in range(3)]
    db.sql("UPDATE outbox_messages SET status = 1, processed_at = now() WHERE status = 0")

    report = outbox.json("reconcile", expect=1)
    assert counts(report) == {"present": 300, "missing": 3}
    assert {each["id"] for each in report["findings"]} == set(lost)
    assert db.count("status = 0") == 0
    assert boundary(outbox.json("trace", lost[0], expect=1), "broker")[0] == "no"
    assert counts(outbox.json("reconcile", "--key", "lost-1", expect=1)) == {"missing": 1}

    assert "3 of the missing will be sent again" in outbox.run("reconcile", "--repair").stdout
    outbox.drain()
    assert counts(outbox.json("reconcile")) == {"present": 303}
    assert len(kafka.read(topic)) == 303
    assert outbox.json("trace", lost[0])["changes"][0]["action"] == "repair"


def test_reconcile_finds_what_the_broker_lost(outbox, db, kafka):
    """The rows claim a topic that never got them, as if it had been deleted and created again."""
    topic, reborn = kafka.topic(partitions=2), kafka.topic(partitions=1)
    db.insert_many(20, topic)
    outbox.drain()
    produce(kafka, reborn, *[{"value": b"other", "headers": {"id": str(n)}} for n in range(3)])

    for name in (reborn, kafka.topic(create=False)):
        db.sql("UPDATE outbox_messages SET published_topic = %s", [name])
        assert counts(outbox.json("reconcile", expect=1)) == {"missing": 20}


def test_expired_events_are_not_repaired(outbox, db, kafka):
    topic = kafka.topic(partitions=1)
    events = [db.insert(topic) for _ in range(10)]
    outbox.drain()
    for deletion in kafka.admin.delete_records([TopicPartition(topic, 0, 4)]).values():
        deletion.result()
    db.insert(topic, status=1, created_at=db.value("SELECT now() - interval '400 days'"))
    recent = db.insert(topic, status=1)

    report = outbox.json("reconcile", "--repair")

    assert counts(report) == {"present": 6, "expired": 5, "missing": 1}
    assert db.sql("SELECT id::text FROM outbox_messages WHERE status = 0") == [(recent,)]
    expired = next(each["id"] for each in report["findings"] if each["id"] in events)
    answer, evidence = boundary(outbox.json("trace", expired), "broker")
    assert (answer, evidence.split(":")[0]) == ("unknown", "expired")


def test_a_repair_never_brings_back_a_compacted_keys_old_value(outbox, db, kafka):
    topic = kafka.topic(partitions=1, config={"cleanup.policy": "compact"})
    db.insert(topic, "superseded", status=1)
    db.insert(topic, "superseded")
    outbox.drain()
    db.insert(topic, "alone", status=1)
    assert counts(outbox.json("reconcile", expect=1)) == {"present": 1, "compacted": 1, "missing": 1}


@pytest.mark.long
def test_events_that_the_cleaner_removed_are_compacted(outbox, db, kafka):
    eager = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"}
    topic = kafka.topic(partitions=1, config=eager)

    def cleaned():
        db.insert_many(10, topic, keys=2)
        outbox.drain()
        return len(kafka.read(topic)) < db.count()

    wait_until(cleaned, "the log cleaner", timeout=120)
    assert set(counts(outbox.json("reconcile"))) == {"present", "compacted"}


def test_records_without_ids_leave_the_question_open(outbox, db, kafka):
    topic = kafka.topic()
    produce(kafka, topic, {"value": b"from the old service"})
    db.insert(topic, status=1)
    assert counts(outbox.json("reconcile", "--repair")) == {"unknown": 1}
    assert db.count("status = 0") == 0


def test_aborted_records_do_not_count_and_an_open_transaction_is_awaited(outbox, db, kafka):
    topic = kafka.topic(partitions=1)
    aborted = db.insert(topic, status=1)
    producer = kafka.producer(**{"transactional.id": unique("open")})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, b"{}", headers={"id": aborted})
    producer.flush()
    db.insert(topic)
    outbox.drain()

    waiting = outbox.start(args=("reconcile", "--json"))
    stays(lambda: waiting.running, "the wait for the transaction")
    producer.abort_transaction()
    waiting.wait(expect=1)

    assert counts(json.loads(waiting.stdout)) == {"present": 1, "missing": 1}


def test_every_command_works_on_a_mapped_table_and_its_history_is_never_repaired(new_outbox, db, kafka):
    topic = kafka.topic()
    db.sql("""CREATE TYPE state AS ENUM ('new', 'sent');
              CREATE TABLE "Outbox" (id bigserial PRIMARY KEY, topic text NOT NULL, key text, payload bytea,
                                     state state NOT NULL DEFAULT 'new')""")
    db.sql("""INSERT INTO "Outbox" (topic, key, payload, state) VALUES (%s, 'k', 'old', 'sent')""", [topic])
    outbox = new_outbox(db, kafka, migrate=False)
    columns = {name: name for name in ("id", "topic", "key", "payload")}
    columns |= {"event_type": "topic", "status": "state", "pending": "new", "processed": "sent"}
    outbox.settings |= {"database.table": '"Outbox"'} | {f"columns.{k}": v for k, v in columns.items()}
    outbox.run("migrate")
    for payload in (b"\x00\xff", b"x" * 5000, b"last"):
        db.sql("""INSERT INTO "Outbox" (topic, key, payload) VALUES (%s, 'k', %s)""", [topic, payload])
    outbox.drain({"retry.max_attempts": 1, "publisher.max_event_size": "4kB"}, expect=1)

    assert [(each["id"], each["events"]) for each in outbox.json("status")["holds"]] == [("3", 1)]
    assert [each["status"] for each in outbox.json("list", "--key", "k")["events"]] == [
        "pending",
        "failed",
        "processed",
        "processed",
    ]
    outbox.run("cancel", "4")
    outbox.run("retry", "3")
    outbox.run("replay", "2")
    outbox.drain()

    assert [each.id for each in kafka.read(topic)] == ["2", "3", "2"]
    assert [each["id"] for each in outbox.json("list", "--status", "cancelled")["events"]] == ["4"]
    assert "and the row's key and value" in boundary(outbox.json("trace", "2"), "broker")[1]
    assert counts(outbox.json("reconcile", "--repair")) == {"present": 2, "unknown": 1}


def test_an_http_receiver_is_known_only_by_its_answer(db_outbox, db):
    config = f'routes = ( {{ event_type = "*"; name = "erp"; url = "http://127.0.0.1:{free_port()}/"; }} );'
    db_outbox.run("migrate")
    answered = db.insert("a", status=1, published_topic="erp")
    by_hand = db.insert("a", status=1)

    assert boundary(db_outbox.json("trace", answered, config=config), "broker")[0] == "yes"
    assert boundary(db_outbox.json("trace", by_hand, config=config), "broker")[0] == "unknown"
    assert counts(db_outbox.json("reconcile", "--repair", config=config)) == {"unknown": 2}
