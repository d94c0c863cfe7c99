"""One run: write, inflict the faults, let the backlog drain, and judge the topics."""

import itertools
import logging
import math
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import psycopg

from chaos import faults
from chaos.checker import Arrival, Verdict, check
from chaos.world import World

# Above this the faults pause. Otherwise they could keep every instance from ever sending, and prove nothing.
MAX_BACKLOG = 1_000

log = logging.getLogger("chaos")


@dataclass(frozen=True)
class Report:
    faults: Counter[str]
    committed: int
    rolled_back: int
    backlog: int  # rows still to be sent when the faults ended: were it most of them, little was tested
    verdict: Verdict

    def broken(self, delivery: str) -> dict[str, list[str]]:
        allowed = "duplicate" if delivery == "at-least-once" else None
        return {promise: ids for promise, ids in vars(self.verdict).items() if ids and promise != allowed}


def run(world: World, seed: int, seconds: float = math.inf, count: int | None = None) -> Report:
    everyone = [world.writers, *world.neighbours]
    with ExitStack() as running:
        for writers in everyone:
            running.enter_context(writers.running(seed))
        world.db.wait_processed(100, timeout=120)  # a new broker is slow to set its coordinators up
        inflicted = _storm(world, seed, seconds, count)
    backlog = world.db.count("status <> 1")
    world.settle()
    written = [event for writers in everyone for event in writers.record()]
    arrivals = [
        Arrival(m.id or "", m.topic, m.partition, m.offset, m.key, m.value)
        for topic in world.all_topics
        for m in world.kafka.read(topic)
    ]
    owed = [replace(event, topic=topic) for event in written for topic in world.destinations(event.topic)]
    committed = sum(event.committed for event in written)
    return Report(inflicted, committed, len(written) - committed, backlog, check(owed, arrivals))


def _storm(world: World, seed: int, seconds: float, count: int | None) -> Counter[str]:
    """Faults overlap, but one whose target is taken waits, and the series with it."""
    end = time.monotonic() + seconds
    inflicted: Counter[str] = Counter()
    active: dict[str, Future[None]] = {}

    with ThreadPoolExecutor(24) as pool:
        for fault in itertools.islice(faults.schedule(seed), count):
            time.sleep(fault.after_seconds)
            if fault.target in active:
                active.pop(fault.target).result()
            if "postgres" not in active or active["postgres"].done():
                world.wait_backlog(MAX_BACKLOG)
            if time.monotonic() > end:
                break
            inflicted[fault.inflict.__name__] += 1
            log.info(
                "%d %s, %s, %.2f s",
                inflicted.total(),
                fault.inflict.__name__,
                fault.target,
                fault.for_seconds,
            )
            active[fault.target] = pool.submit(_inflict, world, fault)
            if fault.inflict in (faults.restart_broker, faults.kill_broker):
                active[
                    fault.target
                ].result()  # it takes so long that dozens of faults would hit idle instances
        for job in active.values():
            job.result()
    return inflicted


def _inflict(world: World, fault: faults.Fault) -> None:
    excused = [psycopg.OperationalError] if fault.inflict in faults.CLIENTS else []
    with suppress(*excused), fault.inflict(world, fault.n):
        time.sleep(fault.for_seconds)
