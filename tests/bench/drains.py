"""How fast each contender empties a backlog, and at what cost."""

import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from support import Database, Instance, debezium, unique
from support.paths import binary

from . import events, usage
from .events import DEBEZIUM, KEYS, OWN, Table
from .rig import Rig, Sample, resume_after, run_tool

SLOWEST_RATE = 200
POLL_SECONDS = 0.1


class Meter:
    """Counts what PostgreSQL and a relay use from its construction on, after a checkpoint."""

    def __init__(self, db: Database, count: int, running_pid: int | None = None) -> None:
        db.sql("CHECKPOINT")
        self._server = db.server
        self._count = count
        self._db = db
        self._wal_before = self._wal_bytes()
        self._postgres_before = usage.server_cpu_seconds(db.server)
        self._relay_before = usage.cpu_seconds([running_pid] if running_pid else [])

    def follow(self, pid: int, is_done: Callable[[], bool] = lambda: False) -> Sample:
        """Until the relay ends, or `is_done`."""
        deadline = time.monotonic() + 120 + self._count / SLOWEST_RATE
        peak = usage.peak_megabytes(pid)
        while not usage.has_ended(pid) and not is_done():
            if time.monotonic() > deadline:
                raise TimeoutError("the relay has not finished its backlog")
            time.sleep(POLL_SECONDS)
            peak = max(peak, usage.peak_megabytes(pid))
        return {
            "events": self._count,
            "postgres_us": (usage.server_cpu_seconds(self._server) - self._postgres_before)
            * 1e6
            / self._count,
            "relay_us": (usage.cpu_seconds([pid]) - self._relay_before) * 1e6 / self._count,
            "wal_bytes": (self._wal_bytes() - self._wal_before) / self._count,
            "peak_mb": peak,
        }

    def _wal_bytes(self) -> int:
        return int(self._db.value("SELECT pg_current_wal_insert_lsn() - '0/0'"))


def verified_rate(rig: Rig, topic: str, count: int, keys: int = KEYS, ordered: bool = True) -> Sample:
    """From the first message's arrival to the last's. Fails unless each event arrived, once and whole."""
    found = run_tool("arrivals", rig.kafka.brokers, topic, count, keys, events.PAYLOAD_BYTES)
    if found["missing"] or found["repeated"] or found["foreign"] or (ordered and found["reordered"]):
        raise AssertionError(f"the topic does not hold the {count} events: {found}")
    return {
        "rate": count * 1000 / max(found["last_ms"] - found["first_ms"], 1),
        "reordered": found["reordered"],
    }


def _drain(
    rig: Rig, db: Database, table: Table, count: int, keys: int, settings: Mapping[str, object] | None
) -> Sample:
    with rig.topic() as topic, rig.outbox(db, table, topic) as program:
        meter = Meter(db, count)
        instance = program.start(settings, args=("run", "--drain"))
        used = meter.follow(instance.pid)
        instance.wait()
        return used | verified_rate(rig, topic, count, keys)


def outbox(
    rig: Rig, count: int, settings: Mapping[str, object] | None = None, table: Table = OWN, keys: int = KEYS
) -> Sample:
    with rig.backlog(table, count, keys) as db:
        return _drain(rig, db, table, count, keys, settings)


def exactly_once(rig: Rig, count: int, table: Table = OWN) -> Sample:
    with rig.topic() as transactions:
        settings = {"publisher.delivery": "exactly-once", "kafka.transaction_topic": transactions}
        return outbox(rig, count, settings, table)


def held_back(rig: Rig, count: int, hold: Callable[[Database], None], table: Table = OWN) -> Sample:
    with rig.backlog(table, count) as db:
        hold(db)
        return _drain(rig, db, table, count, KEYS, None)


def while_purging(rig: Rig, count: int) -> Sample:
    with rig.backlog(OWN, count, expired=count) as db, rig.topic() as topic:
        meter = Meter(db, count)
        with rig.outbox(db, OWN, topic) as program:
            instance = program.start({"retention.interval": "1s"})
            used = meter.follow(instance.pid, lambda: rig.messages_in(topic) >= count)
        return used | verified_rate(rig, topic, count) | {"purged": 2 * count - db.count()}


@cache
def _lasting_database(rig: Rig, _program: Path, processed: int) -> Database:
    db = rig.create(OWN)
    events.load_processed(db, processed, "'{}'::jsonb", "1 day")
    resume_after(db, OWN, processed)
    return db


def after_history(rig: Rig, count: int, processed: int) -> Sample:
    """The table is too large to copy, so each round adds its events to the same one."""
    db = _lasting_database(rig, rig.program, processed)
    OWN.load(db, count)
    db.sql("VACUUM ANALYZE")
    return _drain(rig, db, OWN, count, KEYS, None)


def _start_tool(rig: Rig, db: Database, name: str, *arguments: str) -> Instance:
    command = [str(binary(f"tests/bench/{name}")), *arguments]
    return Instance(command, rig.outbox(db).environment(), rig.directory / unique(name))


def sql_floor(rig: Rig, count: int) -> Sample:
    with rig.backlog(OWN, count) as db:
        meter = Meter(db, count)
        tool = _start_tool(rig, db, "floor")
        used = meter.follow(tool.pid)
        tool.wait()
        if (marked := db.count("status = 1")) != count:
            raise AssertionError(f"the floor marked {marked} of {count} events")
        return used | {"rate": count / float(tool.stdout)}


def textbook(rig: Rig, count: int) -> Sample:
    with rig.backlog(events.CLASSIC, count) as db, rig.topic() as topic:
        meter = Meter(db, count)
        tool = _start_tool(rig, db, "textbook", db.url, rig.kafka.brokers, topic)
        used = meter.follow(tool.pid)
        tool.wait()
        return used | verified_rate(rig, topic, count, ordered=False)


def route_to(topic: str) -> dict[str, object]:
    return {"transforms.outbox.route.topic.replacement": topic}


def _drain_slot(rig: Rig, count: int, properties: Mapping[str, object]) -> Sample:
    """A slot cannot be copied with its database, so the events are written anew."""
    with rig.empty(DEBEZIUM) as db, rig.topic() as topic:
        db.sql("ALTER TABLE outbox SET (autovacuum_enabled = off)")
        with rig.debezium.connector(db) as connector:
            DEBEZIUM.load(db, count)
            meter = Meter(db, count, rig.debezium.pid)
            connector.start({**properties, **route_to(topic)})
            used = meter.follow(rig.debezium.pid, lambda: rig.messages_in(topic) >= count)
        return used | verified_rate(rig, topic, count)


@cache
def warm_up_debezium(rig: Rig) -> None:
    for _ in range(2):
        _drain_slot(rig, 2 * rig.sizes.few_events, debezium.TUNED)


def peer(rig: Rig, count: int, properties: Mapping[str, object]) -> Sample:
    warm_up_debezium(rig)
    return _drain_slot(rig, count, properties)
