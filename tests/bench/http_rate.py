"""Measures events per second to an HTTP receiver that takes a while to answer.

PYTHONPATH=tests python tests/bench/http_rate.py
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from support import Outbox, Postgres
from support.receiver import Answer, Receiver, Request, http_route, routes

GOAL = 1000


def measure(postgres: Postgres, options: argparse.Namespace) -> float:
    """Times a whole `outbox run --drain`, and checks that each event came once and in order."""

    def answer(_: Request) -> Answer:
        time.sleep(options.delay_ms / 1000)
        return Answer(204)

    with (
        tempfile.TemporaryDirectory() as directory,
        postgres.create_database() as db,
        Receiver() as receiver,
        Outbox(Path(directory), db) as outbox,
    ):
        receiver.answer = answer
        outbox.run("migrate")
        db.insert_many(options.events, "hook", keys=options.keys, size=500)
        started = time.monotonic()
        outbox.drain(config=routes(http_route(receiver.url)), timeout=600)
        rate: float = options.events / (time.monotonic() - started)

        assert len({request.id for request in receiver.requests}) == len(receiver.requests) == options.events
        receiver.assert_in_order(options.keys)
        connections = len({request.connection for request in receiver.requests})
    print(f"{rate:,.0f} events/s on {connections} connections")
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=30_000)
    parser.add_argument("--keys", type=int, default=1_000)
    parser.add_argument("--delay-ms", type=int, default=50)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    with Postgres({"fsync": "on"}) as postgres:
        rate = statistics.median(measure(postgres, options) for _ in range(options.runs))
    print(f"median: {rate:,.0f} events/s; the goal, for the default options, is {GOAL:,}")
    sys.exit(rate < GOAL)


if __name__ == "__main__":
    main()
