"""The formats as a consumer reads them, from Kafka and over HTTP."""

import uuid
from datetime import UTC, datetime

import pytest
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from cloudevents.core.bindings.kafka import KafkaMessage, from_kafka_event

from support.receiver import Receiver, http_route, routes

CREATED = datetime(2024, 2, 29, 23, 59, 58, 123456, UTC)
TRACE = {"traceparent": "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "tracestate": "a=1, b=2"}
NUMBERS = '{"big": 123456789012345678901234567890, "name": "żółć", "price": 19.990}'
AWKWARD = 'order "żółć" 100% <b>'


def kafka_route(topic, format_name):
    return f'{{ event_type = "*"; topic = "{topic}"; format = "{format_name}"; source = "/shop"; }}'


@pytest.fixture(params=["kafka", "http"])
def publish(request, outbox, kafka, cleanup):
    """Drains in a format, and returns each delivery so far as the SDK's event and the raw body."""
    topic = kafka.topic(partitions=1)
    receiver = cleanup.enter_context(Receiver())

    def to_kafka(format_name):
        outbox.drain(config=routes(kafka_route(topic, format_name)))
        messages = [
            KafkaMessage({name: value.encode() for name, value in m.headers.items()}, None, m.value)
            for m in kafka.read(topic)
        ]
        return [(from_kafka_event(message), message.value) for message in messages]

    def to_http(format_name):
        outbox.drain(config=routes(http_route(receiver.url, "*", format=format_name, source="/shop")))
        return [(from_http_event(HTTPMessage(r.headers, r.body)), r.body) for r in receiver.requests]

    return to_kafka if request.param == "kafka" else to_http


@pytest.mark.parametrize("format_name", ["cloudevents", "cloudevents-structured"])
def test_the_official_sdk_reads_cloudevents_and_a_replay_is_the_same_event(outbox, db, publish, format_name):
    headers = TRACE | {"correlation_id": AWKWARD}
    first = db.insert(AWKWARD, "a", NUMBERS, headers=headers, created_at=CREATED)
    db.insert("order.scanned", "a", None, payload_bytes=b"\0\xff\xfe")
    db.insert("order.deleted", "a", None)

    (event, body), (binary, _), (tombstone, _) = publish(format_name)

    assert event.get_attributes() == TRACE | {
        "specversion": "1.0",
        "id": first,
        "source": "/shop",
        "type": AWKWARD,
        "time": CREATED,
        "correlationid": AWKWARD,
        "datacontenttype": "application/json",
    }
    assert event.get_data()["big"] == 123456789012345678901234567890
    assert NUMBERS.encode() in body
    assert (binary.get_data(), binary.get_datacontenttype()) == (b"\0\xff\xfe", "application/octet-stream")
    assert (tombstone.get_type(), tombstone.get_data()) == ("order.deleted", None)

    outbox.run("replay", first)
    again, body_again = publish(format_name)[3]
    assert (again.get_attributes(), body_again) == (event.get_attributes(), body)


def test_masstransit_gets_bare_json_with_guids_and_the_trace(outbox, db, kafka):
    topic, guid = kafka.topic(partitions=1), str(uuid.uuid4())
    event = db.insert("order.created", "a", NUMBERS, headers=TRACE | {"correlation_id": guid})
    db.insert("order.paid", "a", headers={"correlation_id": "checkout-7"})

    outbox.drain(config=routes(kafka_route(topic, "masstransit")))

    first, second = kafka.read(topic)
    assert first.value == NUMBERS.encode()
    assert (first.headers["MessageId"], first.headers["CorrelationId"]) == (event, guid)
    assert first.headers["MT-Activity-Id"] == first.headers["traceparent"] == TRACE["traceparent"]
    assert second.headers["CorrelationId"] == str(uuid.uuid5(uuid.NAMESPACE_URL, "checkout-7"))
    outbox.verify()
