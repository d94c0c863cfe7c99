"""An application under load: concurrent transactions, of which some roll back."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

from .database import Database
from .process import Closing


class Writers(Closing):
    """Writes from construction until `total` events are committed, or until close().

    Each writer has keys of its own, so the events' numbers give the order of every stream.
    """

    def __init__(
        self,
        db: Database,
        event_type: str,
        total: int,
        *,
        keys: int = 100,
        writers: int = 4,
        per_transaction: int = 25,
        pause: float = 0.0,
    ) -> None:
        assert total % (writers * per_transaction) == 0, "the total must make whole transactions"
        self.committed = 0
        self.rolled_back = 0
        self._db = db
        self._event_type = event_type
        self._per_transaction = per_transaction
        self._pause = pause
        self._counting = threading.Lock()
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(writers)
        groups = max(1, keys // (writers * per_transaction))
        self._keys_per_group = keys // (writers * groups)
        self._jobs = [self._pool.submit(self._write, n, groups, total // writers) for n in range(writers)]

    def finish(self) -> None:
        """Waits for the total, and raises a writer's error."""
        for job in self._jobs:
            job.result()

    def close(self) -> None:
        self._stopping.set()
        self._pool.shutdown()
        self.finish()

    def _write(self, writer: int, groups: int, remaining: int) -> None:
        chance = random.Random(writer)
        count = self._per_transaction
        with self._db.connect() as conn:
            while remaining and not self._stopping.is_set():
                prefix = f"key-{writer}-{remaining // count % groups}-"
                self._db.insert_many(
                    count, self._event_type, keys=self._keys_per_group, prefix=prefix, conn=conn
                )
                self._stopping.wait(chance.uniform(0, 2 * self._pause))
                if chance.random() < 0.1:
                    conn.rollback()
                    with self._counting:
                        self.rolled_back += count
                else:
                    conn.commit()
                    remaining -= count
                    with self._counting:
                        self.committed += count
