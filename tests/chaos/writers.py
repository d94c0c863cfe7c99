"""The application: concurrent transactions that commit, dawdle or roll back, and their record."""

import itertools
import json
import math
import random
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import psycopg

from chaos.checker import Written
from support import Database
from support.database import TABLE

WRITERS = 4
KEYS = 40
LARGE = 3_000
INSERT = """INSERT INTO {} (id, event_type, message_key, payload, deliver_at)
            VALUES (%s, %s, %s, %s, now() + %s::float8 * interval '1 second')"""


class Writers:
    def __init__(self, db: Database, topics: list[str], table: str = TABLE) -> None:
        self._db = db
        self.topics = topics
        self.table = table
        self._seed = 0
        self._ticks = itertools.count()
        self._written: list[Written] = []
        self._done = threading.Event()
        self.resting = False
        db.sql(f"CREATE TABLE commits_{table} (transaction bigint PRIMARY KEY)")

    @contextmanager
    def running(self, seed: int) -> Iterator[None]:
        self._seed = seed
        with ThreadPoolExecutor(WRITERS) as pool:
            jobs = [
                pool.submit(self._write, random.Random(f"{seed}/{self.table}/{n}")) for n in range(WRITERS)
            ]
            try:
                yield
            finally:
                self._done.set()
        for job in jobs:
            job.result()

    @contextmanager
    def open_transaction(self, commits: bool) -> Iterator[None]:
        """One more writer's transaction. It has inserted its events, and ends with the `with` block."""
        rng = random.Random(f"{self._seed}/open/{next(self._ticks)}")
        with psycopg.connect(self._db.url) as conn, self._transaction(conn, rng, commits):
            yield

    def record(self) -> list[Written]:
        """Where the answer to COMMIT was lost, a row that the same transaction wrote elsewhere decides."""
        committed = {
            transaction for (transaction,) in self._db.sql(f"SELECT transaction FROM commits_{self.table}")
        }
        return [
            replace(event, committed=False)
            if event.confirmed == math.inf and event.transaction not in committed
            else event
            for event in self._written
        ]

    def _write(self, rng: random.Random) -> None:
        while not self._done.wait(0.1):
            try:
                with psycopg.connect(self._db.url) as conn:
                    while not self._done.wait(rng.uniform(0, 0.08)):
                        if self.resting:
                            continue
                        with self._transaction(conn, rng, commits=rng.random() > 0.1):
                            if rng.random() < 0.02:
                                self._done.wait(rng.uniform(0.1, 3))
            except psycopg.OperationalError:
                continue

    @contextmanager
    def _transaction(self, conn: psycopg.Connection, rng: random.Random, commits: bool) -> Iterator[None]:
        transaction = next(self._ticks)
        events: list[Written] = []
        confirmed = math.inf
        try:
            conn.execute(f"INSERT INTO commits_{self.table} VALUES (%s)", [transaction])
            for _ in range(rng.choice([1, 1, 2, 5, 20])):
                undone = rng.random() < 0.02
                with conn.transaction(force_rollback=undone):
                    events.append(self._event(transaction, rng, committed=not undone))
                    self._insert(conn, events[-1], rng)
            yield
            if commits:
                conn.commit()
                confirmed = next(self._ticks)
            else:
                conn.rollback()
        finally:
            self._written += [replace(event, confirmed=confirmed) for event in events]

    def _event(self, transaction: int, rng: random.Random, committed: bool) -> Written:
        tick = next(self._ticks)
        key = int(KEYS * rng.random() ** 3)  # a few keys are hot
        padding = rng.randbytes(LARGE // 2).hex() if rng.random() < 0.01 else ""
        return Written(
            id=str(uuid.UUID(int=rng.getrandbits(128))),
            topic=rng.choice(self.topics),
            key=None if rng.random() < 0.05 else f"key-{key}".encode(),
            value=json.dumps({"n": tick, "pad": padding}).encode(),
            transaction=transaction,
            inserted=tick,
            committed=committed,
            ordered=rng.random() > 0.02,
        )

    def _insert(self, conn: psycopg.Connection, event: Written, rng: random.Random) -> None:
        delay = None if event.ordered else rng.uniform(0, 3)
        conn.execute(
            INSERT.format(self.table),
            [event.id, event.topic, event.key and event.key.decode(), event.value.decode(), delay],
        )
