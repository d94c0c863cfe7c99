"""The faults. Each is a context manager: it strikes on entry and is repaired on exit."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

import psycopg

from chaos.world import INSTANCES, LEASE_SECONDS, World
from chaos.writers import LARGE
from support.traps import limit_event_size


@contextmanager
def kill(world: World, n: int) -> Iterator[None]:
    world.relays[n].process.kill()
    yield
    world.relays[n].start()


@contextmanager
def freeze(world: World, n: int) -> Iterator[None]:
    world.relays[n].process.freeze()
    yield
    world.relays[n].process.thaw()


@contextmanager
def terminate(world: World, n: int) -> Iterator[None]:
    world.relays[n].stop()
    yield
    world.relays[n].start()


@contextmanager
def cut_database(world: World, n: int) -> Iterator[None]:
    world.relays[n].to_database.refuse()
    yield
    world.relays[n].to_database.restore()


@contextmanager
def cut_broker(world: World, n: int) -> Iterator[None]:
    world.relays[n].to_broker.refuse()
    yield
    world.relays[n].to_broker.restore()


@contextmanager
def stall_database(world: World, n: int) -> Iterator[None]:
    """Statements arrive late, perhaps after a takeover."""
    world.relays[n].to_database.silence()
    yield
    world.relays[n].to_database.restore()


@contextmanager
def stall_broker(world: World, n: int) -> Iterator[None]:
    world.relays[n].to_broker.silence()
    yield
    world.relays[n].to_broker.restore()


@contextmanager
def lose_database_replies(world: World, n: int) -> Iterator[None]:
    world.relays[n].to_database.silence("replies")
    yield
    world.relays[n].to_database.cut()
    world.relays[n].to_database.restore()


@contextmanager
def lose_broker_replies(world: World, n: int) -> Iterator[None]:
    world.relays[n].to_broker.silence("replies")
    yield
    world.relays[n].to_broker.cut()
    world.relays[n].to_broker.restore()


@contextmanager
def restart_postgres(world: World, _: int) -> Iterator[None]:
    world.postgres.stop()
    yield
    world.postgres.start()


@contextmanager
def crash_postgres(world: World, _: int) -> Iterator[None]:
    world.postgres.crash()
    yield
    world.postgres.start()


@contextmanager
def lock_table(world: World, _: int) -> Iterator[None]:
    with psycopg.connect(world.db.url) as conn:
        with suppress(psycopg.errors.DeadlockDetected):
            conn.execute("LOCK TABLE outbox_messages")
        yield
        conn.rollback()


@contextmanager
def _lock_rows(world: World, condition: str) -> Iterator[None]:
    """Most rows are pending for a moment only, so it lies in wait for up to a second."""
    table = "outbox_messages_aside" if world.db.kind == "append-only" else "outbox_messages"
    query = f"""SELECT FROM {table} WHERE status = 0 AND outbox_seq IN (
                    SELECT outbox_seq FROM {world.db.events} WHERE status = 0 AND {condition})
                LIMIT 20 FOR UPDATE SKIP LOCKED"""
    with psycopg.connect(world.db.url) as conn:
        end = time.monotonic() + 1
        while not conn.execute(query).rowcount and time.monotonic() < end:
            time.sleep(0.002)
        yield


def lock_pending_rows(world: World, _: int) -> AbstractContextManager[None]:
    return _lock_rows(world, "locked_until IS NULL")


def lock_rows_in_flight(world: World, _: int) -> AbstractContextManager[None]:
    return _lock_rows(world, "locked_until IS NOT NULL")


def commit_late(world: World, _: int) -> AbstractContextManager[None]:
    return world.writers.open_transaction(commits=True)


def roll_back_late(world: World, _: int) -> AbstractContextManager[None]:
    return world.writers.open_transaction(commits=False)


@contextmanager
def set_sequence_back(world: World, n: int) -> Iterator[None]:
    """By a few numbers, by many, or to the start."""
    with psycopg.connect(world.db.url, autocommit=True) as conn:
        conn.execute(
            "SELECT setval('outbox_messages_seq', greatest(last_value - %s, 1)) FROM outbox_messages_seq",
            [(5, 500, 2**62)[n % 3]],
        )
    yield


@contextmanager
def restart_sequence(world: World, _: int) -> Iterator[None]:
    with psycopg.connect(world.db.url, autocommit=True) as conn:
        conn.execute("ALTER SEQUENCE outbox_messages_seq RESTART")
    yield


@contextmanager
def purge_now(world: World, _: int) -> Iterator[None]:
    """On an append-only table this sets aside whatever is unsent or in flight, and empties the segments."""
    world.outbox.run(
        "purge", settings={"retention.processed": "1ms"}, expect=None
    )  # it may meet another fault
    yield


@contextmanager
def restart_broker(world: World, _: int) -> Iterator[None]:
    world.kafka.stop()
    yield
    world.kafka.start()


@contextmanager
def kill_broker(world: World, _: int) -> Iterator[None]:
    world.kafka.kill()
    yield
    world.kafka.start()


@contextmanager
def refuse_large_events(world: World, n: int) -> Iterator[None]:
    """Streams back off and are held, so that the other faults meet parked rows too."""
    limit_event_size(world.kafka, world.topics[n], LARGE // 2)
    yield
    limit_event_size(world.kafka, world.topics[n], 1_000_000)
    world.retry_failed()


Inflict = Callable[[World, int], AbstractContextManager[None]]

# What a fault occupies while it lasts, and its weight. `{n}` is one of the instances, or of as many topics.
KINDS: dict[Inflict, tuple[str, float]] = {
    kill: ("process {n}", 24),
    freeze: ("process {n}", 16),
    terminate: ("process {n}", 5),
    cut_database: ("database link {n}", 7),
    stall_database: ("database link {n}", 7),
    lose_database_replies: ("database link {n}", 7),
    cut_broker: ("broker link {n}", 7),
    stall_broker: ("broker link {n}", 7),
    lose_broker_replies: ("broker link {n}", 7),
    restart_postgres: ("postgres", 1.5),
    crash_postgres: ("postgres", 2),
    lock_table: ("postgres", 1),
    lock_pending_rows: ("row locks {n}", 6),
    lock_rows_in_flight: ("row locks {n}", 6),
    commit_late: ("open transaction {n}", 7),
    roll_back_late: ("open transaction {n}", 3),
    set_sequence_back: ("sequence", 3),
    restart_sequence: ("sequence", 3),
    purge_now: ("purge", 5),
    restart_broker: ("kafka", 0.3),
    kill_broker: ("kafka", 0.4),
    refuse_large_events: ("kafka", 3),
}

# After a second the instances stop waiting for a transaction, and these must outlast that.
LONG = (commit_late, roll_back_late)
# These are a client's doing. They end early if they meet an outage of PostgreSQL, or a deadlock.
CLIENTS = (*LONG, lock_pending_rows, lock_rows_in_flight, set_sequence_back, restart_sequence)


@dataclass(frozen=True)
class Fault:
    inflict: Inflict
    n: int
    after_seconds: float
    for_seconds: float

    @property
    def target(self) -> str:
        return KINDS[self.inflict][0].format(n=self.n)


def schedule(seed: int) -> Iterator[Fault]:
    """The same endless series for the same seed. The LONG faults, and one other in five, outlast a lease."""
    rng = random.Random(seed)
    while True:
        [inflict] = rng.choices(list(KINDS), [weight for _, weight in KINDS.values()])
        is_long = rng.random() < 0.2 or inflict in LONG
        seconds = rng.uniform(1, 2) * LEASE_SECONDS if is_long else rng.uniform(0.02, 0.5)
        yield Fault(inflict, rng.randrange(INSTANCES), rng.uniform(0, 0.6), seconds)
