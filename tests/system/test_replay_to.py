"""`replay --to` sends copies from the command, and a plain replay refuses routes that it would not use."""

import json
from contextlib import suppress

import pytest

from support import unique, wait_until
from support.paths import optimised_binary
from support.receiver import Answer, Receiver, http_route, routes
from support.tables import MAPPED

CHANGES = "outbox_messages_changes"


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


def records(kafka, topic):
    return [(each.id, each.key, each.value, each.headers) for each in kafka.read(topic)]


def state(db):
    return db.dicts(f"SELECT * FROM {db.events} ORDER BY outbox_seq")


@pytest.mark.kinds
def test_copies_fill_a_topic_in_order_and_leave_rows_and_the_usual_topic_alone(outbox, db, kafka):
    usual, new = kafka.topic(partitions=1), kafka.topic(partitions=1)
    db.insert_many(1200, usual, keys=7)
    db.insert(usual, "bytes", None, payload_bytes=b"\x00\xff", headers={"tenant": "a"})
    db.insert(usual, "tombstone", None)
    db.insert(usual)
    erased = db.insert(usual, "erased")
    config = f'routes = ( {{ event_type = "*"; topic = "{usual}"; format = "cloudevents"; }} );'
    outbox.drain(config=config)
    outbox.run("erase", erased)
    db.insert(usual, "pending")
    before = state(db)
    command = ["replay", "--all", "--to", new]

    assert outbox.json(*command, "--dry-run", config=config, expect=1)["changed"] == 1203
    assert outbox.json(*command, "--expect", 5, config=config, expect=1)["refused"]
    result = outbox.json(*command, "--expect", 1203, "--reason", "new topic", config=config, expect=1)

    assert result["message"] == f"Copied 1203 events to {new}. 1 left alone."
    assert result["skips"] == [{"id": erased, "why": "erased", "message": "it was erased"}]
    copies, originals = records(kafka, new), {each[0]: each for each in records(kafka, usual)}
    assert copies == [originals[str(row["id"])] for row in before[:1203]]
    assert (state(db), len(kafka.read(usual))) == (before, 1204)
    [change] = outbox.json("trace", copies[5][0], config=config)["changes"]
    assert (change["action"], change["destination"], change["reason"]) == ("copy", new, "new topic")


def test_each_key_keeps_its_order_over_several_partitions_in_either_delivery_mode(outbox, db, kafka):
    usual, new = kafka.topic(), kafka.topic(partitions=4)
    db.insert_many(2500, usual, keys=40)
    outbox.drain()
    outbox.run("replay", "--all", "--to", new, settings={"publisher.delivery": "exactly-once"})

    def streams(topic):
        return sorted(((each.key, each.id) for each in kafka.read(topic)), key=lambda each: each[0])

    assert streams(new) == streams(usual)


@pytest.mark.parametrize("batch", [{}, {"batch": 7}], ids=["single", "batch"])
def test_copies_feed_a_receiver_in_order_without_kafka(db_outbox, db, receiver, batch):
    db_outbox.run("migrate")
    for number in range(20):
        db.insert("order", f"key-{number % 3}", status=1)
    config = routes(http_route(receiver.url, "nothing", "test", **batch))

    assert db_outbox.json("replay", "--all", "--to", "test", config=config)["changed"] == 20

    assert len(receiver.accepted) == (3 if batch else 20)
    bodies = [each.json() for each in receiver.accepted]
    payloads = [element["payload"] for body in bodies for element in body] if batch else bodies
    assert [each["n"] for each in payloads] == [*range(1, 21)]


def test_it_tries_again_and_then_says_where_a_receiver_stopped_it(db_outbox, db, receiver):
    db_outbox.run("migrate")
    events = [db.insert("order", "k", status=1) for _ in range(5)]
    answers = [Answer(), Answer(503), Answer(), Answer(422, b"quotes the payload")]
    receiver.answer = lambda _: answers[min(len(receiver.requests), 4) - 1]

    result = db_outbox.json(
        "replay", "--all", "--to", "erp", config=routes(http_route(receiver.url)), expect=1
    )

    assert (result["changed"], result["matched"], result["uncertain"]) == (2, 5, 0)
    assert result["stopped"] == {"id": events[2], "reason": "HTTP 422"}
    assert [each.id for each in receiver.accepted] == events[:2]
    assert db.sql(f"SELECT event_id FROM {CHANGES} ORDER BY number") == [(each,) for each in events[:2]]


def test_it_stops_at_the_event_that_the_topic_refuses_and_none_of_its_key_passes(outbox, db, kafka):
    small = kafka.topic(partitions=1, config={"max.message.bytes": "2000"})
    before = [db.insert("a", "k", status=1) for _ in range(3)]
    large = db.insert("a", "k", {"pad": "".join(f"{n:x}" for n in range(3000))}, status=1)
    db.insert("a", "k", status=1)

    result = outbox.json("replay", "--all", "--to", small, expect=1)

    assert (result["changed"], result["stopped"]["id"]) == (3, large)
    assert "too large" in result["message"]
    assert [each.id for each in kafka.read(small)] == before


def test_a_destination_that_is_not_there_gets_nothing_and_is_named(outbox, db, kafka):
    db.insert("a", status=1)
    missing = unique("missing")
    result = outbox.json("replay", "--all", "--to", missing, expect=1)
    assert (result["changed"], result["uncertain"], result["change"]) == (0, 0, None)
    assert missing in result["stopped"]["reason"]

    assert (
        "neither a legal topic"
        in outbox.run("replay", "--all", "--to", "http://u:secret@x/", expect=2).stderr
    )
    assert (
        "kafka.brokers"
        in outbox.run("replay", "--all", "--to", "x", env={"OUTBOX_KAFKA_BROKERS": None}, expect=2).stderr
    )
    outbox.run("replay", "--all", "--to", missing, settings={"kafka.create_topics": True})
    assert len(kafka.read(missing)) == 1


def test_copies_go_under_the_schema_of_the_new_topics_subject(outbox, db, kafka, receiver):
    new = kafka.topic(partitions=1)
    db.insert("order", "k", {"n": 3}, status=1)
    misfit = db.insert("order", "k", {"n": "three"}, status=1)
    schema = json.dumps({"type": "record", "name": "Order", "fields": [{"name": "n", "type": "int"}]})
    config = routes('{ event_type = "order"; topic = "orders"; format = "avro"; }')
    command = ["replay", "--all", "--to", new]
    options = {"config": config, "settings": {"registry.url": receiver.url}, "expect": 1}

    receiver.answer = lambda _: Answer(404, b'{"error_code": 40401}')
    assert f"{new}-value" in outbox.json(*command, **options)["stopped"]["reason"]
    receiver.answer = lambda _: Answer(200, json.dumps({"id": 7, "version": 1, "schema": schema}).encode())
    assert outbox.json(*command, **options)["stopped"]["id"] == misfit

    assert [each.value for each in kafka.read(new)] == [b"\x00\x00\x00\x00\x07\x06"]


@pytest.mark.long
def test_copies_that_kafka_never_acknowledges_are_uncertain(outbox, db, kafka, kafka_proxy):
    topic = kafka.topic(partitions=1)
    db.insert_many(1001, "a", keys=0)
    db.sql("UPDATE outbox_messages SET status = 1")
    gate = db.connect()
    gate.execute(f"LOCK TABLE {CHANGES}")
    copy = outbox.start(
        {"kafka.brokers": kafka_proxy.address}, args=["replay", "--all", "--to", topic, "--json"]
    )
    wait_until(
        lambda: db.count(f"NOT granted AND relation = '{CHANGES}'::regclass", table="pg_locks"),
        "the first thousand",
    )
    kafka_proxy.silence("replies")
    gate.close()

    copy.wait(1, 120)

    result = json.loads(copy.stdout)
    assert (result["changed"], result["matched"], db.count(table=CHANGES)) == (1000, 1001, 1000)
    assert result["uncertain"] >= len(kafka.read(topic)) - 1000


@pytest.mark.parametrize("table", MAPPED.values(), ids=MAPPED)
def test_a_mapped_tables_history_is_copied(new_outbox, db, kafka, table):
    db.sql(table.create)
    events = [table.write_history(db, "a", age) for age in (300, 200, 100)]
    outbox, topic = new_outbox(db, kafka, migrate=False), kafka.topic(partitions=1)
    outbox.settings |= table.settings
    outbox.run("migrate")
    outbox.run("replay", "--all", "--to", topic)
    assert [(each.id, each.value) for each in kafka.read(topic)] == [(event, b"{}") for event in events]


def test_memory_does_not_grow_with_the_payloads(outbox, db, kafka):
    topic = kafka.topic(config={"compression.type": "zstd"})
    db.insert_many(400, "a", size=500_000)
    db.sql("UPDATE outbox_messages SET status = 1")
    outbox.program = optimised_binary()
    copy = outbox.start(args=["replay", "--all", "--to", topic, "--json"])
    peak = 0

    def is_through():
        nonlocal peak
        with suppress(OSError, KeyError):
            peak = copy.peak_rss()
        return not copy.running

    wait_until(is_through, "the copies", 180)
    copy.wait()
    assert json.loads(copy.stdout)["changed"] == 400
    assert 0 < peak < 120_000_000


@pytest.mark.parametrize("is_running", [True, False])
def test_a_replay_with_other_routes_than_the_instances_is_refused(outbox, db, kafka, receiver, is_running):
    topic = kafka.topic()

    def config(topic, url):
        return routes(f'{{ event_type = "order"; topic = "{topic}"; }}', http_route(url))

    production = config(topic, receiver.url)
    event = db.insert("order")
    instance = outbox.start(config=production)
    db.wait_processed(1)
    if not is_running:
        instance.stop()

    for other in (
        config("test", receiver.url),
        config(topic, f"{receiver.url}/test"),
        config("test", "${URL}"),
        'kafka = { default_topic = "test"; };',
    ):
        assert "--to" in outbox.run("replay", event, config=other, expect=2).stderr
    assert db.count(table=CHANGES) == 0

    for same in (production, config(topic, "${URL}"), None):
        assert outbox.json("replay", event, "--dry-run", config=same)["changed"] == 1
    outbox.run("replay", event, config=production)
