"""The servers that every contender runs on, and the databases and topics that a trial starts from."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from support import Database, Kafka, KafkaCluster, Outbox, Postgres
from support.debezium import Debezium
from support.paths import binary
from support.versions import release_binary

from . import events
from .events import Table

TOPIC_PARTITIONS = 6
POSTGRES_SETTINGS = {
    "fsync": "on",
    "full_page_writes": "on",
    "wal_level": "logical",
    "shared_buffers": "2GB",
    "max_wal_size": "8GB",
    "maintenance_work_mem": "512MB",
}

Sample = dict[str, float]


@dataclass(frozen=True)
class Sizes:
    events: int
    seconds: float
    rounds: int

    @property
    def few_events(self) -> int:
        return self.events // 10

    @property
    def history(self) -> int:
        return self.events * 2

    @property
    def schemas(self) -> int:
        """In each database, among many outboxes."""
        return min(max(self.events // 20_000, 2), 50)

    @property
    def levelling_seconds(self) -> float:
        return self.seconds * 5

    @property
    def quiet_seconds(self) -> float:
        return self.seconds * 6


def run_tool(name: str, *arguments: object) -> Any:
    """Runs a program of tools/ to its end, and returns the JSON that it prints."""
    command = [str(binary(f"tests/bench/{name}")), *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=3600).stdout)


class Rig:
    """Everything that it starts ends with `stack`."""

    def __init__(self, stack: ExitStack, sizes: Sizes, brokers: str | None, against: str) -> None:
        self.against = against
        self.stack = stack
        self.sizes = sizes
        self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="outbox-bench-")))
        self.postgres = stack.enter_context(Postgres(POSTGRES_SETTINGS))
        self.kafka = stack.enter_context(Kafka(brokers) if brokers else KafkaCluster(heap="1g", quick=False))
        self._templates: dict[tuple[object, ...], Database] = {}
        self.program = binary()

    @cached_property
    def debezium(self) -> Debezium:
        """One worker for the whole run, so that its JVM stays warm. It is idle between its trials."""
        return self.stack.enter_context(Debezium(self.kafka, quick=False))

    @contextmanager
    def with_release(self) -> Iterator["Rig"]:
        """Meanwhile the released program, or that of `against`, makes the tables and works them."""
        self.program = release_binary("Release", self.against)
        try:
            yield self
        finally:
            self.program = binary()

    @contextmanager
    def on_own_server(self, settings: dict[str, str]) -> Iterator[None]:
        """Meanwhile new databases are on a server that has no others."""
        shared = self.postgres
        with Postgres(POSTGRES_SETTINGS | settings) as own:
            self.postgres = own
            try:
                yield
            finally:
                self.postgres = shared

    def outbox(self, db: Database, table: Table = events.OWN, topic: str | None = None) -> Outbox:
        outbox = Outbox(self.directory, db, self.kafka)
        outbox.program = self.program
        outbox.settings = {**table.settings, "kafka.default_topic": topic}
        return outbox

    def create(self, table: Table) -> Database:
        db = self.postgres.create_database()
        if table.definition:
            db.sql(table.definition)
        if table.migrated:
            self.outbox(db, table).run("migrate", *table.flags)
        return db

    @contextmanager
    def empty(self, table: Table) -> Iterator[Database]:
        db = self.create(table)
        yield db
        self.postgres.drop_database(db)

    @contextmanager
    def backlog(
        self, table: Table, count: int, keys: int = events.KEYS, expired: int = 0
    ) -> Iterator[Database]:
        """A copy of a database that holds `count` pending events, behind `expired` ones to purge."""
        recipe = (self.program, table.name, table.definition, table.values, table.flags, count, keys, expired)
        if recipe not in self._templates:
            with self.create(table) as template:
                if expired:
                    events.load_processed(template, expired, events.PAYLOAD, "30 days")
                table.load(template, count, keys)
                template.sql("VACUUM ANALYZE")
            self._templates[recipe] = template
        db = self.postgres.create_database(f"TEMPLATE {self._templates[recipe].name} STRATEGY FILE_COPY")
        if table.migrated:
            resume_after(db, table, expired)
        yield db
        self.postgres.drop_database(db)

    @contextmanager
    def topic(self) -> Iterator[str]:
        """The broker stamps its messages, so one clock times every contender."""
        topic = self.kafka.topic(
            partitions=TOPIC_PARTITIONS, config={"message.timestamp.type": "LogAppendTime"}
        )
        yield topic
        self.kafka.delete_topic(topic)

    def messages_in(self, topic: str) -> int:
        ends = {TopicPartition(topic, number): OffsetSpec.latest() for number in range(TOPIC_PARTITIONS)}
        return sum(answer.result(60).offset for answer in self.kafka.admin.list_offsets(ends).values())


def resume_after(db: Database, table: Table, processed: int) -> None:
    """Leaves the table as a publisher would that had sent its first rows, and had seen it copied."""
    db.sql(f"SELECT {table.name}_recover()")
    db.sql(f"UPDATE {table.name}_partitions SET watermark = %s", (processed,))


def hold_insert(db: Database) -> None:
    """As an application's transaction that has added an event and is stuck, until the database is closed."""
    db.insert("stuck", conn=db.connect())


def hold_snapshot(db: Database) -> None:
    """As pg_dump or a long report would, until the database is closed."""
    db.connect().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
