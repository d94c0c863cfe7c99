"""Ways to stop the program at a chosen step from outside, and to keep it busy meanwhile."""

import asyncio
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import IntEnum

import psycopg
from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, OffsetSpec

from .database import TABLE, Database
from .kafka import TIMEOUT, Kafka
from .names import unique
from .process import Closing
from .proxy import Direction, KafkaProxy, Proxy
from .waiting import wait_until

STEPS = {
    "lease": ("UPDATE", "NEW.status = 0 AND NEW.locked_until > coalesce(OLD.locked_until, '-infinity')"),
    "stamp": ("UPDATE", "NEW.status = 0 AND NEW.outbox_transaction <> coalesce(OLD.outbox_transaction, '')"),
    "mark": ("UPDATE", "NEW.status = 1"),
    "purge": ("DELETE", "true"),
}
# Where the other kinds of table take a step, if not only in the table's own rows.
BATCH_STEPS = {
    "lease": [("_batches", "INSERT", "NEW.locked_until IS NOT NULL")],
    "stamp": [("_batches", "INSERT", "NEW.transaction IS NOT NULL")],
}
STEPS_BESIDE = {
    "stamped": {},
    "unstamped": BATCH_STEPS,
    "append-only": BATCH_STEPS
    | {"mark": [("_receipts", "INSERT", "NOT NEW.is_aside"), ("_aside", *STEPS["mark"])]},
}


class Gate:
    """A trigger that holds every statement of one of the STEPS until open()."""

    def __init__(self, db: Database, step: str) -> None:
        name = unique("gate")
        self._db = db
        self._holder = db.connect(autocommit=True)
        self._holder.execute("SELECT pg_advisory_lock(1)")
        db.sql(f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
                   AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END'""")
        for suffix, operation, condition in STEPS_BESIDE[db.kind].get(step, [("", *STEPS[step])]):
            db.sql(f"""CREATE TRIGGER {name} AFTER {operation} ON {TABLE}{suffix}
                       FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION {name}()""")

    def wait(self) -> None:
        wait_until(self._held, "a statement to reach the gate")

    def terminate(self) -> None:
        """Ends the backends that are held, so that their statements never happened."""
        for (pid,) in self._held():
            self._db.sql("SELECT pg_terminate_backend(%s, 30000)", [pid])

    def open(self) -> None:
        self._holder.close()

    def _held(self) -> list[tuple[int, ...]]:
        return self._db.sql(
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        )


class Request(IntEnum):
    """API keys of the Kafka protocol."""

    PRODUCE = 0
    OFFSET_FETCH = 9
    FIND_COORDINATOR = 10
    INIT_PRODUCER_ID = 22
    ADD_PARTITIONS_TO_TXN = 24
    END_TXN = 26
    TXN_OFFSET_COMMIT = 28


class KafkaTrap(KafkaProxy):
    """Counts requests by kind in `seen`, and can hold one kind back or falsify an answer."""

    def __init__(self, kafka: Kafka) -> None:
        self.seen: Counter[int] = Counter()
        self._kind: Request | None = None
        self._direction: Direction = "requests"
        self._sprung = threading.Event()
        self._forgery: tuple[re.Pattern[bytes], bytes] | None = None
        self._keeps_forging = False
        self.group_lookups_to_fail = 0
        self._doomed: set[bytes] = set()  # their correlation ids
        super().__init__(int(kafka.brokers.rpartition(":")[2]))

    def hold(self, kind: Request, direction: Direction = "requests") -> None:
        """From the next such request until release(), holds back those requests, or else all replies."""
        self._sprung.clear()
        self._direction = direction
        self._kind = kind

    def wait(self) -> None:
        wait_until(self._sprung.is_set, f"the trap for {self._kind!r} to spring")

    def release(self) -> None:
        """What was held is delivered, even if its sender has died."""
        self._kind = None
        self._forgery = None
        self.restore()

    def fail_next_produce(self, topic: str, error: int, and_all_later: bool = False) -> None:
        """Puts the error code into the next answer about partition 0, and perhaps all until release()."""
        self._sprung.clear()
        self._keeps_forging = and_all_later
        # Topic, a count of one (in two encodings), partition 0; no error; offset, time, log start 0.
        head = b"(" + re.escape(topic.encode()) + rb"(?:\0\0\0\x01|\x02)\0{4})"
        self._forgery = re.compile(head + rb"\0\0(?=.{16}\0{8})", re.DOTALL), error.to_bytes(2)

    async def _read(self, reader: asyncio.StreamReader, direction: Direction) -> bytes:
        if direction == "replies":
            return self._falsify(await super()._read(reader, direction))
        length = await reader.readexactly(4)
        request = await reader.readexactly(int.from_bytes(length))
        kind = int.from_bytes(request[:2])
        self.seen[kind] += 1
        if kind == Request.FIND_COORDINATOR and request[-1] == 0 and self.group_lookups_to_fail > 0:
            self.group_lookups_to_fail -= 1
            self._doomed.add(request[4:8])
        if kind == self._kind:
            self._sprung.set()
            if self._direction == "replies":
                await self._silence("replies")
        while kind == self._kind and self._direction == "requests":
            await asyncio.sleep(0.02)
        return length + request

    def _falsify(self, reply: bytes) -> bytes:
        if reply[4:8] in self._doomed and b"127.0.0.1" in reply[14:40]:
            self._doomed.remove(reply[4:8])
            return reply[:12] + KafkaError.COORDINATOR_NOT_AVAILABLE.to_bytes(2) + reply[14:]
        if not (forgery := self._forgery) or not forgery[0].search(reply):
            return reply
        self._forgery = forgery if self._keeps_forging else None
        self._sprung.set()
        return forgery[0].sub(lambda match: match[1] + forgery[1], reply)


class ForgetfulProxy(Proxy):
    """Like a firewall that loses its state: old connections go silent for good, and new ones work."""

    def __init__(self, target_port: int) -> None:
        self._era = 0
        self._born: dict[asyncio.StreamReader, int] = {}
        super().__init__(target_port)

    def forget(self) -> None:
        self._era += 1

    async def _read(self, reader: asyncio.StreamReader, direction: Direction) -> bytes:
        born = self._born.setdefault(reader, self._era)
        data = await super()._read(reader, direction)
        if born != self._era:
            await asyncio.Event().wait()
        return data


class Traffic(Closing):
    """Inserts events until close(), through outages of the database too."""

    def __init__(self, db: Database, topic: str, batch: int = 20) -> None:
        self._done = threading.Event()
        self._job = ThreadPoolExecutor(1).submit(self._write, db, topic, batch)

    def close(self) -> None:
        self._done.set()
        self._job.result()

    def _write(self, db: Database, topic: str, batch: int) -> None:
        while not self._done.wait(0.05):
            with suppress(psycopg.OperationalError), psycopg.connect(db.url, autocommit=True) as conn:
                while not self._done.wait(0.05):
                    db.insert_many(batch, topic, keys=batch // 2, conn=conn)


def wait_progress(db: Database, timeout: float = 60) -> None:
    """Waits for new events, and until they and all before them are sent."""
    query = f"SELECT coalesce(max(outbox_seq), 0) FROM {db.events}"
    newest = db.value(query) + 1
    wait_until(lambda: db.value(query) >= newest, "new events")
    wait_until(lambda: not db.count("status = 0 AND outbox_seq <= %s", [newest]), "progress", timeout)


def wait_transactions_ended(kafka: Kafka, topic: str) -> None:
    """An open transaction would hide later events, and so duplicates, from a read_committed consumer."""

    def ends(level: IsolationLevel) -> list[int]:
        partitions = kafka.admin.list_topics(topic, TIMEOUT).topics[topic].partitions
        asked = {TopicPartition(topic, number): OffsetSpec.latest() for number in partitions}
        answers = kafka.admin.list_offsets(asked, isolation_level=level)
        return [answers[partition].result(TIMEOUT).offset for partition in asked]

    def ended() -> bool:
        with suppress(KafkaException):
            return ends(IsolationLevel.READ_COMMITTED) == ends(IsolationLevel.READ_UNCOMMITTED)
        return False

    wait_until(ended, f"the transactions on {topic} to end", 120)


def limit_event_size(kafka: Kafka, topic: str, size: int) -> None:
    """Returns once the broker knows the new limit."""
    name = "max.message.bytes"
    change = ConfigEntry(name, str(size), incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource(ConfigResource.Type.TOPIC, topic, incremental_configs=[change])
    kafka.admin.incremental_alter_configs([resource])[resource].result(TIMEOUT)
    wait_until(
        lambda: kafka.admin.describe_configs([resource])[resource].result(TIMEOUT)[name].value == str(size)
    )


def delivery_settings(kafka: Kafka, delivery: str) -> dict[str, object]:
    """The settings of a delivery mode, with a transaction topic that is not one of `kafka.topics`."""
    name = "outbox-transactions"
    with suppress(KafkaException):  # it exists
        kafka.topics.remove(kafka.topic(name, partitions=1))
    return {"publisher.delivery": delivery, "kafka.transaction_topic": name}
