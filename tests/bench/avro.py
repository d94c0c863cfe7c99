"""What Avro costs: the same backlog of orders as they are stored, and under a schema."""

import io
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import fastavro

from support.receiver import routes
from support.registry import StandIn, logical, record, schema_route

from .drains import Meter
from .events import KEYS, OWN, PAYLOAD
from .rig import Rig, Sample

MONEY = logical("bytes", "decimal", precision=12, scale=2)
SCHEMA = record(
    "Order",
    n="long",
    id=logical("string", "uuid"),
    placed_at=logical("long", "timestamp-micros"),
    state={"type": "enum", "name": "State", "symbols": ["NEW", "PAID", "SENT"]},
    total=MONEY,
    currency=("string", "EUR"),
    customer=record("Customer", id="long", name="string", email=["null", "string"]),
    lines={"type": "array", "items": record("Line", sku="string", quantity="int", price=MONEY)},
    note=["null", "string"],
)

# About 500 bytes of text, with 18 values.
_LINE = "jsonb_build_object('sku', left(md5(i::text), 12), 'quantity', 2, 'price', 19.99)"
_ORDER = f"""jsonb_build_object(
    'n', i, 'id', gen_random_uuid(), 'placed_at', clock_timestamp(), 'state', 'PAID', 'total', 119.94,
    'customer', jsonb_build_object('id', key, 'name', 'Customer ' || key, 'email', key || '@example.com'),
    'lines', jsonb_build_array({_LINE}, {_LINE}, {_LINE}), 'note', rpad('', 85, md5(i::text)))"""
ORDERS = replace(OWN, values=OWN.values.replace(PAYLOAD, _ORDER))


def _drain(rig: Rig, count: int, format_name: str, read: Callable[[bytes], Any]) -> Sample:
    """From the first message's arrival to the last's. Fails unless each event came once, and in order."""
    with rig.backlog(ORDERS, count) as db, rig.topic() as topic, StandIn() as registry:
        registry.register(f"{topic}-value", SCHEMA)
        config = routes(schema_route(topic, format_name, event_type="order.*"))
        with rig.outbox(db) as program:
            meter = Meter(db, count)
            instance = program.start({"registry.url": registry.url}, config=config, args=("run", "--drain"))
            used = meter.follow(instance.pid)
            instance.wait()
        messages = rig.kafka.read(topic)
    numbers = [read(message.value or b"")["n"] for message in messages]
    if sorted(numbers, key=lambda n: n % KEYS) != sorted(range(count), key=lambda n: n % KEYS):
        raise AssertionError(f"the topic does not hold the {count} events once each and in order")
    times = [message.timestamp_ms for message in messages]
    return used | {"rate": count * 1000 / max(max(times) - min(times), 1)}


def plain(rig: Rig, count: int) -> Sample:
    return _drain(rig, count, "plain", json.loads)


def encoded(rig: Rig, count: int) -> Sample:
    schema = fastavro.parse_schema(SCHEMA)
    return _drain(
        rig, count, "avro", lambda value: fastavro.schemaless_reader(io.BytesIO(value[5:]), schema, None)
    )
