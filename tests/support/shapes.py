"""The four kinds of outbox, behind one way to write events and one check of what arrived."""

import json
import subprocess
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from .database import TABLE, Connection, Database
from .kafka import Kafka
from .names import unique
from .outbox import Outbox
from .tables import CLASSIC
from .traps import wait_transactions_ended

TOPIC_PREFIX = "outbox.event."


@dataclass(frozen=True)
class Shape:
    """`insert` takes the named parameters topic, key (a number), payload and due."""

    create: str
    insert: str
    table: str = TABLE
    written_table: str = TABLE
    payload: str = "payload"
    is_pending: str = "status = 0"
    settings: Mapping[str, object] = field(default_factory=dict)


SHAPES = {
    "own": Shape(
        create="",
        insert="""INSERT INTO outbox_messages (event_type, message_key, payload, deliver_at)
                  VALUES (%(topic)s, %(key)s, %(payload)s, %(due)s)""",
    ),
    "classic": Shape(
        create=CLASSIC.create,
        insert="""INSERT INTO outbox_messages (id, event_type, topic, payload, headers, status, created_at,
                                               partition_key, deliver_at)
                  VALUES (gen_random_uuid(), 'Made', %(topic)s, %(payload)s, '{}', 0,
                          now() AT TIME ZONE 'UTC', %(key)s, %(due)s)""",
    ),
    "mapped": Shape(
        create="""CREATE TABLE events (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                      topic text NOT NULL, stream text, body jsonb, deliver_at timestamptz,
                      state text NOT NULL DEFAULT 'new')""",
        insert="""INSERT INTO events (topic, stream, body, deliver_at)
                  VALUES (%(topic)s, %(key)s, %(payload)s, %(due)s)""",
        table="events",
        written_table="events",
        payload="body",
        is_pending="state = 'new' AND outbox_status IS NULL",
        settings={
            "database.table": "events",
            "columns.id": "id",
            "columns.topic": "topic",
            "columns.key": "stream",
            "columns.payload": "body",
            "columns.deliver_at": "deliver_at",
            "columns.status": "state",
            "columns.pending": "new",
            "columns.processed": "sent",
        },
    ),
    "copied": Shape(
        create="""CREATE TABLE outbox (id uuid PRIMARY KEY, aggregatetype text NOT NULL,
                      aggregateid text NOT NULL, type text NOT NULL, payload jsonb, due timestamptz)""",
        insert=f"""INSERT INTO outbox VALUES (gen_random_uuid(), substr(%(topic)s, {len(TOPIC_PREFIX) + 1}),
                                              %(key)s, 'Made', %(payload)s, %(due)s)""",
        written_table="outbox",
        settings={"database.copy_from": "outbox", "columns.deliver_at": "due"},
    ),
}


def topic_name() -> str:
    """A new name that every shape can write to."""
    return TOPIC_PREFIX + unique("t")


def migrate_by_script(outbox: Outbox, url: str, *arguments: str) -> None:
    """Runs what `migrate --print` writes, as a migration tool would."""
    assert outbox.db is not None
    script = outbox.run("migrate", "--print", *arguments).stdout
    command = [str(outbox.db.server.tool("psql")), "-X1q", "-v", "ON_ERROR_STOP=1", "-f", "-", url]
    done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr


class Application:
    """Writes numbered events, and keeps a record of them that owes nothing to the outbox table."""

    def __init__(self, shape: Shape, db: Database, kafka: Kafka, conn: Connection | None = None) -> None:
        self.shape = shape
        self.written: list[int] = []
        self._db = db
        self._kafka = kafka
        self._conn = conn or db.connect(autocommit=True)

    def write(self, topic: str, keys: Collection[int], size: int = 0, due: str | None = None) -> list[int]:
        """One transaction, with an event for each key. Returns their numbers."""
        numbers = list(range(len(self.written), len(self.written) + len(keys)))
        with self._conn.transaction():
            for number, key in zip(numbers, keys, strict=True):
                payload = json.dumps({"n": number, "pad": "x" * size})
                self._conn.execute(
                    self.shape.insert, {"topic": topic, "key": key, "payload": payload, "due": due}
                )
        self.written += numbers
        return numbers

    def select(self, expression: str, where: str = "true") -> dict[int, Any]:
        """The expression's value in the outbox table's rows, by their numbers."""
        number = f"({self.shape.payload} ->> 'n')::int"
        return dict(self._db.sql(f"SELECT {number}, {expression} FROM {self.shape.table} WHERE {where}"))

    def ids(self, numbers: Collection[int]) -> list[str]:
        ids = self.select("id::text")
        return [ids[number] for number in numbers]

    def pending(self, where: str = "true") -> set[int]:
        return set(self.select("1", f"{self.shape.is_pending} AND {where}"))

    def check(self, unsent: Collection[int] = (), may_repeat: Collection[int] = ()) -> Counter[int]:
        """Fails unless just `unsent` are missing, and each stream is in order. Counts each event's copies."""
        copies: Counter[int] = Counter()
        latest: dict[tuple[str, bytes | None], tuple[int, int]] = {}
        for topic in self._kafka.topics:
            wait_transactions_ended(self._kafka, topic)
            for message in self._kafka.read(topic):
                number = message.json()["n"]
                copies[number] += 1
                if copies[number] == 1:
                    partition, earlier = latest.get((topic, message.key), (message.partition, -1))
                    assert partition == message.partition, f"the stream of event {number} spans partitions"
                    assert earlier < number, f"event {earlier} arrived before event {number}"
                    latest[topic, message.key] = partition, number
        expected = set(self.written) - set(unsent)
        assert not expected - set(copies), f"lost: {sorted(expected - set(copies))}"
        assert not set(copies) - expected, f"sent, and should not be: {sorted(set(copies) - expected)}"
        repeated = {number for number, count in copies.items() if count > 1} - set(may_repeat)
        assert not repeated, f"repeated: {sorted(repeated)}"
        return copies
