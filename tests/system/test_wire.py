"""What a consumer receives: topic, key, partition, value, headers and timestamp."""

import subprocess
import time
from datetime import UTC, datetime
from zlib import crc32

import pytest

from support.brokers import QUICK_START
from support.paths import ROOT, kafka_jars


def by_id(messages):
    return {message.id: message for message in messages}


@pytest.mark.embedded
def test_a_plain_insert_arrives_and_its_row_records_where(outbox, db, kafka):
    topic = kafka.topic()
    created = datetime(2001, 2, 3, 4, 5, 6, 789012, UTC)
    event = db.insert(topic, "order-42", '{"total":7}', created_at=created)
    began_ms = int(time.time() * 1000)
    outbox.drain()

    [message] = outbox.verify().messages
    assert (message.key, message.value) == (b"order-42", b'{"total": 7}')
    headers = message.headers
    assert headers.pop("created_at") == "2001-02-03T04:05:06.789012Z"
    assert headers == {"id": event, "event_type": topic}
    assert message.timestamp_ms >= began_ms
    row = db.row(event)
    assert (row["status"], row["retry_count"], row["error_message"]) == (1, 0, None)
    assert row["processed_at"].timestamp() * 1000 >= began_ms
    assert (row["published_topic"], row["published_partition"], row["published_offset"]) == (
        topic,
        message.partition,
        message.offset,
    )


@pytest.mark.embedded
def test_the_key_is_message_key_else_partition_key_else_none(outbox, db, kafka):
    topic = kafka.topic()
    expected = {
        db.insert(topic, "text", partition_key=1): b"text",
        db.insert(topic, "", partition_key=2): b"",
        db.insert(topic, partition_key=0): b"0",
        db.insert(topic, partition_key=-2147483648): b"-2147483648",
        db.insert(topic): None,
    }
    outbox.drain()
    assert {message.id: message.key for message in outbox.verify().messages} == expected


@pytest.mark.embedded
def test_payloads_arrive_byte_for_byte_and_only_sql_null_is_a_tombstone(outbox, db, kafka):
    topic = kafka.topic()
    texts = [
        '{"big": 123456789012345678901234567890, "price": 19.99, "zeros": 1.500}',
        "0.1234567890123456789012345678901234567890",
        '["Ελληνικά", "日本語", "עברית", "😀", "\\n\\"\\\\", "%s"]',
        "null",
        '""',
        "{}",
    ]
    expected = {db.insert(topic, "key", text): text.encode() for text in texts}
    for raw in (bytes(range(256)), b"\0", b"", b'{"b":1,  "a":2}'):
        expected[db.insert(topic, "key", None, payload_bytes=raw)] = raw
        expected[db.insert(topic, "key", '"loses"', payload_bytes=raw)] = raw
    expected[db.insert(topic, "key", None)] = None
    outbox.drain()
    assert [(message.id, message.value) for message in outbox.verify().messages] == list(expected.items())


@pytest.mark.embedded
def test_header_values_are_text_and_the_rows_own_win(outbox, db, kafka):
    topic = kafka.topic()
    members = """{"text": "a \\"b\\" é\\n", "empty": "", "price": 19.99, "flag": true,
                  "big": 123456789012345678901234567890, "absent": null,
                  "object": {"a": [1.10, null]}, "ключ": "\\ud83d\\ude00",
                  "id": "forged", "event_type": "forged", "created_at": "forged"}"""
    event = db.insert(topic, "key", headers=members)
    outbox.drain()

    [message] = outbox.verify().messages
    headers = message.headers
    assert len(message.header_list) == len(headers)
    assert datetime.fromisoformat(headers.pop("created_at")) == db.row(event)["created_at"]
    assert headers == {
        "id": event,
        "event_type": topic,
        "text": 'a "b" é\n',
        "empty": "",
        "price": "19.99",
        "big": "123456789012345678901234567890",
        "flag": "true",
        "object": '{"a": [1.10, null]}',
        "ключ": "😀",
    }


@pytest.mark.embedded
def test_headers_that_are_no_object_fail_at_worst_their_own_row(outbox, db, kafka):
    topic = kafka.topic()
    odd = [db.insert(topic, f"odd {text}", headers=text) for text in ("[1]", '"text"', "7", "true")]
    plain = [db.insert(topic, "plain", headers=text) for text in (None, "null", "{}")]
    outbox.start({"retry.max_attempts": 1})
    db.wait_processed()

    messages = by_id(outbox.verify(duplicates=False).messages)
    assert messages.keys() >= set(plain)
    for event in odd + plain:
        if event in messages:
            assert messages[event].headers.keys() == {"id", "event_type", "created_at"}
        else:
            assert db.row(event)["status"] == 2
            assert "headers" in db.row(event)["error_message"]


def java_placement(keys, partitions):
    program = ROOT / "tests/support/Placement.java"
    command = ["java", *QUICK_START, "-cp", f"{kafka_jars()}/*", program, str(partitions)]
    lines = "".join(f"{key.hex()}\n" for key in keys)
    answer = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    return dict(zip(keys, map(int, answer.stdout.split()), strict=True))


def test_keys_land_where_the_java_client_puts_them(outbox, db, kafka):
    topic = kafka.topic(partitions=15)
    for prefix in ("order-", "zażółć-", "注文", "😀"):
        db.insert_many(250, topic, keys=250, prefix=prefix)
    for _ in range(10):
        db.insert(topic, "")
    outbox.drain()

    placed = {message.key: message.partition for message in outbox.verify().messages}
    assert len(placed) == 1001
    assert placed == java_placement(list(placed), 15)


@pytest.mark.embedded
def test_the_partitioner_property_overrides_the_placement(outbox, db, kafka):
    topic = kafka.topic(partitions=15)
    db.insert_many(50, topic, keys=50)
    outbox.drain(env={"OUTBOX_KAFKA_PROPERTY_PARTITIONER": "consistent"})
    messages = outbox.verify().messages
    assert [message.partition for message in messages] == [crc32(message.key) % 15 for message in messages]


@pytest.mark.embedded
def test_the_topic_is_the_routes_else_the_rows_else_the_default(outbox, db, kafka):
    base = kafka.topic(create=False)
    names = ("orders", "late", "of-row", "default.other", "by.stock.low")
    topics = {name: kafka.topic(f"{base}.{name}", partitions=1) for name in names}
    config = f"""
        kafka = {{ default_topic = "{base}.default.{{event_type}}"; }};
        routes = ( {{ event_type = "order.archived"; format = "plain"; }},
                   {{ event_type = "order.*"; topic = "{base}.orders"; }},
                   {{ event_type = "order.paid"; topic = "{base}.late"; }},
                   {{ event_type = "st[aeiou]ck.???"; topic = "{base}.by.{{event_type}}"; }} );
    """
    expected = {
        db.insert("order.created", topic=topics["of-row"]): topics["orders"],
        db.insert("order.paid"): topics["orders"],
        db.insert("order.archived", topic=topics["of-row"]): topics["of-row"],
        db.insert("stock.low"): topics["by.stock.low"],
        db.insert("other", topic=topics["of-row"]): topics["of-row"],
        db.insert("other", topic=""): topics["default.other"],
        db.insert("other"): topics["default.other"],
    }
    outbox.drain(config=config)
    assert {message.id: message.topic for message in outbox.verify(duplicates=False).messages} == expected
