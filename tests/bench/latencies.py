"""How long an event takes from its commit to a consumer: at a steady rate, and after a quiet spell."""

import statistics
import time
from contextlib import ExitStack

from support import Database, debezium

from . import usage
from .drains import route_to, warm_up_debezium
from .events import DEBEZIUM, OWN, Table
from .rig import Rig, Sample, hold_snapshot, run_tool

STEADY_RATE = 1000
WARM_UP_SHARE = 0.2


class Load:
    """The share of one core that a relay and its backends use from now on."""

    def __init__(self, db: Database, pid: int) -> None:
        self._groups = {"relay_percent": [pid], "backends_percent": usage.relay_backends(db)}
        self._before = {name: usage.cpu_seconds(pids) for name, pids in self._groups.items()}

    def over(self, seconds: float) -> Sample:
        used = {name: usage.cpu_seconds(pids) - self._before[name] for name, pids in self._groups.items()}
        return {
            name: 100 * spent / seconds
            for name, spent in [*used.items(), ("cpu_percent", sum(used.values()))]
        }


def _send(rig: Rig, db: Database, table: Table, topic: str, count: int) -> tuple[list[float], float]:
    """Each event's latency in milliseconds, and the seconds that the writers took."""
    insert = table.insert("SELECT $1::int")
    found = run_tool("latency", db.url, insert, rig.kafka.brokers, topic, count, STEADY_RATE)
    return [us / 1000 for us in found["latencies_us"]], found["written_us"] / 1e6


def _steady(rig: Rig, db: Database, table: Table, topic: str, pid: int) -> Sample:
    """The warm-up runs into the rest without a gap, or the first events would measure waking up."""
    warm_up = round(STEADY_RATE * rig.sizes.seconds * WARM_UP_SHARE)
    count = warm_up + round(STEADY_RATE * rig.sizes.seconds)
    db.sql("CHECKPOINT")
    _send(rig, db, table, topic, 100)  # so that every backend is there to be counted
    load = Load(db, pid)
    latencies, seconds = _send(rig, db, table, topic, count)
    percentiles = statistics.quantiles(latencies[warm_up:], n=100, method="inclusive")
    return load.over(seconds) | {
        "p50_ms": percentiles[49],
        "p99_ms": percentiles[98],
        "rate": count / seconds,
    }


def outbox(rig: Rig, table: Table = OWN) -> Sample:
    with rig.empty(table) as db, rig.topic() as topic, rig.outbox(db, table, topic) as program:
        return _steady(rig, db, table, topic, program.start().pid)


def under_old_snapshot(rig: Rig, passed: int) -> Sample:
    with rig.backlog(OWN, passed) as db, rig.topic() as topic, rig.outbox(db, OWN, topic) as program:
        hold_snapshot(db)
        instance = program.start()
        db.wait_processed(timeout=3600)
        return _steady(rig, db, OWN, topic, instance.pid)


def peer(rig: Rig) -> Sample:
    warm_up_debezium(rig)
    with rig.empty(DEBEZIUM) as db, rig.topic() as topic, rig.debezium.connector(db) as connector:
        connector.start({**debezium.TUNED_FOR_LATENCY, **route_to(topic)})
        return _steady(rig, db, DEBEZIUM, topic, rig.debezium.pid)


def after_quiet(rig: Rig, table: Table = OWN) -> list[Sample]:
    """All rounds wait at once, each with its own database and instance."""
    with ExitStack() as stack:
        sites = []
        for _ in range(rig.sizes.rounds):
            db, topic = stack.enter_context(rig.empty(table)), stack.enter_context(rig.topic())
            instance = stack.enter_context(rig.outbox(db, table, topic)).start()
            _send(rig, db, table, topic, 1)
            sites.append((db, topic, instance.pid))
        loads = [Load(db, pid) for db, _, pid in sites]
        time.sleep(rig.sizes.quiet_seconds)
        idle = [load.over(rig.sizes.quiet_seconds) for load in loads]
        first = [_send(rig, db, table, topic, 1)[0][0] for db, topic, _ in sites]
        return [used | {"first_ms": ms} for used, ms in zip(idle, first, strict=True)]
