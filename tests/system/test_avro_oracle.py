"""Made-up schemas and values, sent through the program and compared with what fastavro writes.

TEST_SEED (1 by default) fixes every choice.
"""

import io
import json
import os
import random
import struct
import uuid
from base64 import b64encode
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import fastavro

from support.receiver import routes
from support.registry import StandIn, logical, schema_route

SEED = int(os.environ.get("TEST_SEED", "1"))
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Maker:
    """Each kind gives a schema, and a function that makes a value: as JSON text, and as fastavro takes it."""

    def __init__(self):
        self.random = random.Random(SEED)
        self.names = (f"n{number}" for number in range(10**9))

    def text(self):
        return "".join(self.random.choices('ab "\\/\n\té😀', k=self.random.choice([0, 3, 70])))

    def same(self, schema, make):
        def value():
            made = make()
            return json.dumps(made, ensure_ascii=self.random.random() < 0.5), made

        return schema, value

    def spelt(self, schema, make, spell):
        def value():
            made = make()
            return json.dumps(spell(made)), made

        return schema, value

    def whole(self, bits):
        bits = self.random.randint(1, bits)
        return self.random.choice(
            [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, self.random.getrandbits(bits - 1)]
        )

    def fixed(self, size):
        return {"type": "fixed", "name": next(self.names), "size": size}

    def boolean(self):
        return self.same("boolean", lambda: self.random.random() < 0.5)

    def number(self):
        def single():
            return struct.unpack("f", struct.pack("f", self.random.uniform(-1e6, 1e6)))[0]

        return self.random.choice(
            [
                self.same("int", lambda: self.whole(32)),
                self.same("long", lambda: self.whole(64)),
                self.same("float", single),
                self.same(
                    "double", lambda: self.random.uniform(-1, 1) * 10 ** self.random.randint(-300, 300)
                ),
            ]
        )

    def decimal(self):
        precision = self.random.randint(1, 60)
        scale = self.random.randint(0, precision)
        holder = self.random.choice([{"type": "bytes"}, self.fixed(precision // 2 + 1)])

        def value():
            limit = 10 ** self.random.randint(1, precision)
            made = Decimal(f"{self.random.randrange(1 - limit, limit)}e-{scale}")
            return self.random.choice([f"{made:f}", f"{made:e}", f'"{made:f}"']), made

        return holder | {"logicalType": "decimal", "precision": precision, "scale": scale}, value

    def instant(self):
        zone = timezone(timedelta(minutes=self.random.randint(-48, 56) * 15))
        return (EPOCH + timedelta(microseconds=self.random.randint(-(2**55), 2**57))).astimezone(zone)

    def string(self):
        symbols = [next(self.names) for _ in range(self.random.choice([1, 100]))]
        enum = {"type": "enum", "name": next(self.names), "symbols": symbols}
        unit = self.random.choice(["millis", "micros"])
        return self.random.choice(
            [
                self.same("string", self.text),
                self.same(enum, lambda: self.random.choice(symbols)),
                self.spelt(
                    "bytes",
                    lambda: self.random.randbytes(self.whole(8) % 90),
                    lambda made: b64encode(made).decode(),
                ),
                self.spelt(self.fixed(3), lambda: self.random.randbytes(3), lambda made: "\\x" + made.hex()),
                self.spelt(
                    logical("string", "uuid"), lambda: uuid.UUID(bytes=self.random.randbytes(16)), str
                ),
                self.spelt(logical("int", "date"), lambda: self.instant().date(), date.isoformat),
                self.spelt(logical("long", "time-micros"), lambda: self.instant().time(), time.isoformat),
                self.spelt(logical("int", "time-millis"), lambda: self.instant().time(), time.isoformat),
                self.spelt(logical("long", f"timestamp-{unit}"), self.instant, datetime.isoformat),
                self.spelt(
                    logical("long", f"local-timestamp-{unit}"),
                    lambda: self.instant().replace(tzinfo=None),
                    str,
                ),
            ]
        )

    def array(self, depth):
        schema, item = self.any(depth - 1)

        def value():
            items = [item() for _ in range(self.random.randint(0, 3))]
            return f"[{' , '.join(text for text, _ in items)}]", [made for _, made in items]

        return {"type": "array", "items": schema}, value

    def members(self, members):
        texts = [f"{json.dumps(name)}: {text}" for name, (text, _) in members.items()]
        return f"{{{','.join(texts)}}}", {name: made for name, (_, made) in members.items()}

    def map(self, depth):
        schema, item = self.any(depth - 1)
        return {"type": "map", "values": schema}, lambda: self.members(
            {self.text(): item() for _ in range(self.random.randint(0, 3))}
        )

    def record(self, depth):
        kinds = {next(self.names): self.any(depth - 1) for _ in range(self.random.randint(1, 6))}
        fields = [{"name": name, "type": schema} for name, (schema, _) in kinds.items()]
        for field in fields:
            if field["type"] in ("boolean", "int", "long", "double", "string"):
                field["default"] = kinds[field["name"]][1]()[1]

        def value():
            given = [
                field["name"] for field in fields if "default" not in field or self.random.random() < 0.5
            ]
            self.random.shuffle(given)
            return self.members({name: kinds[name][1]() for name in given})

        return {"type": "record", "name": next(self.names), "fields": fields}, value

    def union(self, depth):
        """Of kinds that JSON tells apart. An array is last, as fastavro would take bytes for one."""
        branches = [self.same("null", lambda: None), self.string(), self.record(depth)]
        branches = self.random.sample(branches, self.random.randint(1, 3))
        if self.random.random() < 0.5:
            branches.append(self.array(depth))

        def value():
            _, make = self.random.choice(branches)
            return make()

        return [schema for schema, _ in branches], value

    def any(self, depth):
        if depth > 0 and self.random.random() < 0.6:
            return self.random.choice([self.array, self.map, self.record, self.union])(depth)
        return self.random.choice([self.boolean, self.number, self.decimal, self.string, self.string])()


def test_every_value_has_the_bytes_that_fastavro_writes(outbox, db, kafka, cleanup, size):
    registry = cleanup.enter_context(StandIn())
    maker, topic = Maker(), kafka.topic()
    members, expected = [], {}
    for number in range(size(80, 1000)):
        schema, value = maker.record(3)
        frame = b"\0" + registry.register(f"s{number}", schema).to_bytes(4)
        members.append(schema_route(topic, event_type=f"e{number}", subject=f"s{number}"))
        for _ in range(10):
            text, made = value()
            written = io.BytesIO()
            fastavro.schemaless_writer(written, schema, made)
            event = db.insert(f"e{number}", payload=None, payload_bytes=text.encode())
            expected[event] = frame + written.getvalue(), f"seed {SEED}: {text} as {json.dumps(schema)}"

    outbox.drain(
        {"registry.url": registry.url, "retry.max_attempts": 1}, config=routes(*members), expect=None
    )

    values = {message.id: message.value for message in kafka.read(topic)}
    for event, (value, case) in expected.items():
        assert values.get(event) == value, case
