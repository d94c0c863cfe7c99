"""The formats with a schema, on a real registry, as confluent-kafka's deserializers read them."""

import json
import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support import unique, wait_until
from support.paths import ROOT
from support.receiver import routes
from support.registry import Apicurio, logical, record, schema_id_of, schema_route
from support.shell import shell
from support.traps import delivery_settings, wait_transactions_ended

BY_TOPIC = {"subject.name.strategy": topic_subject_name_strategy}
NUMBERED = record("Numbered", n="long", pad="string")
PROTO = """syntax = "proto3";
package shop;
message Refund { int64 id = 1; }
message Order {
  message Address { string city = 1; }
  message Line { string sku = 1; }
}
"""


@pytest.fixture(scope="session")
def apicurio():
    with Apicurio() as server:
        yield server


@pytest.fixture
def registry(kafka, outbox, apicurio):
    outbox.settings["registry.url"] = apicurio.url
    return apicurio


def context(topic):
    return SerializationContext(topic, MessageField.VALUE)


def read_avro(registry, messages):
    deserializer = AvroDeserializer(registry.client, conf=BY_TOPIC)
    return [deserializer(message.value, context(message.topic)) for message in messages]


def protobuf_class(name):
    """What protoc would make of PROTO."""
    file = descriptor_pb2.FileDescriptorProto(name="shop.proto", package="shop", syntax="proto3")
    kinds = descriptor_pb2.FieldDescriptorProto
    file.message_type.add(name="Refund").field.add(name="id", number=1, type=kinds.TYPE_INT64)
    order = file.message_type.add(name="Order")
    order.nested_type.add(name="Address").field.add(name="city", number=1, type=kinds.TYPE_STRING)
    order.nested_type.add(name="Line").field.add(name="sku", number=1, type=kinds.TYPE_STRING)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def test_the_example_of_the_manual_gives_what_it_says(outbox, db, kafka, registry, tmp_path):
    topic = kafka.topic()
    page = (ROOT / "docs/registry.md").read_text().replace("payments", topic)
    block = dict(re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    outbox.env["REGISTRY_URL"] = outbox.settings.pop("registry.url")

    assert (
        f'does not have the subject "{topic}-value"'
        in outbox.run("check", config=block["conf"], expect=1).stdout
    )
    shell(block["sh"], tmp_path, {"REGISTRY_URL": registry.url, "no_proxy": "*"})
    assert f'the subject "{topic}-value" is schema' in outbox.run("check", config=block["conf"]).stdout
    db.sql(block["sql"])
    outbox.drain(config=block["conf"])

    expected = eval(block["python"], {"Decimal": Decimal, "datetime": datetime, "UTC": UTC})
    assert read_avro(registry, kafka.read(topic)) == [expected]


@pytest.mark.concurrent
@pytest.mark.kinds
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_all_three_formats_read_back_in_order(outbox, db, kafka, registry, delivery):
    avro, protobuf, json_schema = (kafka.topic(partitions=1) for _ in range(3))
    line = protobuf_class("shop.Order.Line")
    registry.register(f"{avro}-value", NUMBERED)
    registry.register(f"{protobuf}-value", PROTO, "PROTOBUF")
    draft = "http://json-schema.org/draft-07/schema#"
    registry.register(f"{json_schema}-value", {"$schema": draft, "type": "object", "required": ["n"]}, "JSON")
    db.insert_many(200, avro, keys=1)
    db.insert_many(200, json_schema, keys=1)
    for number in range(20):
        db.insert(protobuf, "key-0", None, payload_bytes=line(sku=f"sku-{number}").SerializeToString())
    for topic in (avro, protobuf, json_schema):
        db.insert(topic, "key-0", None)
    config = routes(
        schema_route(avro),
        schema_route(protobuf, "protobuf", message="Order.Line"),
        schema_route(json_schema, "json-schema"),
    )

    outbox.drain(delivery_settings(kafka, delivery), config=config)

    wait_transactions_ended(kafka, avro)
    outbox.verify(avro, protobuf, json_schema, duplicates=False)
    assert db.count("status = 1 AND retry_count = 0") == 423
    assert read_avro(registry, kafka.read(avro)) == [*({"n": n, "pad": ""} for n in range(1, 201)), None]
    read = JSONDeserializer(None, schema_registry_client=registry.client, conf=BY_TOPIC)
    documents = [read(message.value, context(json_schema)) for message in kafka.read(json_schema)]
    assert documents == [*({"n": n, "pad": ""} for n in range(201, 401)), None]
    read = ProtobufDeserializer(line, BY_TOPIC)
    lines = [read(message.value, context(protobuf)) for message in kafka.read(protobuf)]
    assert lines == [*(line(sku=f"sku-{number}") for number in range(20)), None]


@pytest.mark.parametrize(
    ("message", "name"),
    [(None, "shop.Refund"), ("Order", "shop.Order"), ("shop.Order.Line", "shop.Order.Line")],
)
def test_a_protobuf_message_has_the_indexes_that_confluents_serializer_writes(
    outbox, db, kafka, registry, message, name
):
    topic = kafka.topic()
    kind = protobuf_class(name)
    number = registry.register(f"{topic}-value", PROTO, "PROTOBUF")
    db.insert(topic, payload=None, payload_bytes=b"")
    outbox.drain(config=routes(schema_route(topic, "protobuf", **({"message": message} if message else {}))))

    (sent,) = kafka.read(topic)
    theirs = ProtobufSerializer(kind, registry.client, BY_TOPIC)(kind(), context(unique("topic")))
    assert (schema_id_of(sent.value), sent.value[5:]) == (number, theirs[5:])


def test_references_are_followed_and_postgresqls_own_json_fits(outbox, db, kafka, registry):
    topic, currency, money = kafka.topic(), unique("currency"), unique("money")
    registry.register(currency, {"type": "enum", "name": "pay.Currency", "symbols": ["EUR", "PLN"]})
    amount = logical("bytes", "decimal", precision=38, scale=10)
    registry.register(
        money, record("pay.Money", amount=amount, currency="Currency"), **{"pay.Currency": currency}
    )
    order = record(
        "Order",
        total="pay.Money",
        at=logical("long", "timestamp-micros"),
        raw="bytes",
        parent=["null", "Order"],
    )
    registry.register(f"{topic}-value", order, **{"pay.Money": money})
    digits = "-1234567890123456789012345678.0123456789"
    payload = db.value(f"""SELECT jsonb_build_object(
        'total', jsonb_build_object('amount', {digits}, 'currency', 'PLN'),
        'at', timestamptz '2024-02-29 23:59:58.123456+00', 'raw', bytea '\\x00ff')::text""")
    db.insert(topic, payload=f'{payload[:-1]}, "parent": {payload}}}')

    outbox.drain(config=routes(schema_route(topic)))

    parent = {
        "total": {"amount": Decimal(digits), "currency": "PLN"},
        "at": datetime(2024, 2, 29, 23, 59, 58, 123456, UTC),
        "raw": b"\0\xff",
        "parent": None,
    }
    assert read_avro(registry, kafka.read(topic)) == [parent | {"parent": parent}]


@pytest.mark.kinds
def test_a_misfit_fails_alone_and_goes_under_a_new_version(outbox, db, kafka, registry):
    topic = kafka.topic(partitions=1)
    first = registry.register(f"{topic}-value", record("Person", age="int"))
    misfit = db.insert(topic, "a", {"age": "hush-hush"})
    db.insert(topic, "b", {"age": 7})
    instance = outbox.start({"retry.max_attempts": 1}, config=routes(schema_route(topic)))

    wait_until(lambda: db.row(misfit)["status"] == 2, "the misfit to fail")
    db.wait_processed(1)
    assert (
        f"does not fit schema {first}: the field age must be a whole number"
        in db.row(misfit)["error_message"]
    )
    assert "hush" not in instance.log + db.row(misfit)["error_message"]

    second = registry.register(f"{topic}-value", record("Person", age=["int", "string"]))
    instance.wait_log(f"is schema {second}\\b")
    outbox.run("retry", misfit)
    db.wait_processed(2)
    assert read_avro(registry, kafka.read(topic)) == [{"age": 7}, {"age": "hush-hush"}]


def test_a_dead_letter_has_the_payload_as_it_is_stored(outbox, db, kafka, registry):
    topic, dead = kafka.topic(), kafka.topic()
    registry.register(f"{topic}-value", record("Person", age="int"))
    db.insert(topic, "a", {"age": "seven"})
    db.insert(topic, "a", {"age": 7})

    outbox.drain(config=routes(schema_route(topic, max_attempts=1, dead_letter_topic=dead)))

    (letter,) = kafka.read(dead)
    assert json.loads(letter.value) == {"age": "seven"}
    assert "the field age" in letter.headers["dead_letter_error"]
    assert read_avro(registry, kafka.read(topic)) == [{"age": 7}]


@pytest.mark.kinds
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_an_event_keeps_the_schema_that_it_was_sent_with(outbox, db, kafka, registry, delivery):
    topic = kafka.topic(partitions=1)
    outbox.settings |= delivery_settings(kafka, delivery)
    config = routes(schema_route(topic))
    first = registry.register(f"{topic}-value", record("Person", age="int"))
    event = db.insert(topic, "a", {"age": 7})
    outbox.drain(config=config)
    second = registry.register(f"{topic}-value", record("Person", age="int", name=("string", "nobody")))

    outbox.run("replay", event, config=config)
    db.insert(topic, "b", {"age": 8})
    outbox.drain(config=config)
    db.insert(topic, "c", {"age": 9})
    outbox.drain(config=routes(schema_route(topic, schema_version=1)))

    sent = sorted((message.key, schema_id_of(message.value)) for message in kafka.wait_for(topic, 4))
    assert sent == [(b"a", first), (b"a", first), (b"b", second), (b"c", first)]
    assert "differs" not in outbox.run("trace", event, config=config).stdout


def test_copies_for_a_new_topic_take_its_subject(outbox, db, kafka, registry):
    topic, new = kafka.topic(), kafka.topic()
    config = routes(schema_route(topic))
    registry.register(f"{topic}-value", record("Person", age="int"))
    registry.register(f"{new}-value", record("Person", age="long", name=("string", "nobody")))
    event = db.insert(topic, "a", {"age": 7})
    outbox.drain(config=config)

    outbox.run("replay", event, "--to", new, config=config)

    assert read_avro(registry, kafka.read(new)) == [{"age": 7, "name": "nobody"}]
