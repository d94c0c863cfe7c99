"""Times the operator's views of a table of five million rows, and exits 1 if a median passes 200 ms.

    PYTHONPATH=tests python tests/bench/operator_latency.py

It starts its own PostgreSQL, needs no broker, and prints the table of docs/operations.md.
"""

import argparse
import statistics
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from support import Database, Outbox, Postgres, free_port, wait_until

LIMIT_MS = 200
TOKEN = "operator-latency-benchmark"
# Longer than an instance keeps a status, so that /metrics reads the table each time.
PAUSE_SECONDS = 0.3

FILL = """
INSERT INTO outbox_messages (id, event_type, message_key, payload, status, created_at, processed_at)
SELECT lpad(to_hex(n), 32, '0')::uuid, 'order.created', 'order-' || n %% 100000,
       jsonb_build_object('n', n, 'pad', repeat('x', 100)), %(status)s, at, CASE %(status)s WHEN 1 THEN at END
FROM generate_series(1, %(rows)s) n, LATERAL (SELECT now() - (%(rows)s - n) * interval '50 ms') t (at)
"""


def states(outbox: Outbox, db: Database, rows: int) -> Iterator[str]:
    """Puts the table in each state in turn."""
    db.sql(FILL, {"rows": rows, "status": 0})
    yield "Backlog"

    db.sql("TRUNCATE outbox_messages")
    db.sql(FILL, {"rows": rows, "status": 1})
    streams = rows // 50
    db.insert_many(streams, "order.created", keys=streams, size=1200)
    db.insert_many(streams, "order.created", keys=streams)
    outbox.drain(
        {"publisher.max_event_size": "1kB", "retry.max_attempts": 1}, expect=1, timeout=900, config=routes()
    )
    assert db.count("status = 2") == streams
    yield "Processed and held"

    db.sql("DELETE FROM outbox_messages_lanes")
    db.sql("DELETE FROM outbox_messages WHERE status <> 1")
    db.sql("VACUUM outbox_messages, outbox_messages_lanes")
    yield "Processed"


def routes() -> str:
    """Nothing is sent here: each stream's first event is too large, and holds the other."""
    url = f"http://127.0.0.1:{free_port()}/"
    return f'routes = ( {{ event_type = "*"; name = "none"; url = "{url}"; max_attempts = 1; }} );'


def fetch(address: str, *paths: str) -> bool:
    for path in paths:
        request = urllib.request.Request(
            f"http://{address}{path}", headers={"Authorization": f"Bearer {TOKEN}"}
        )
        with urllib.request.urlopen(request, timeout=60) as response:
            response.read()
    return True


def views(outbox: Outbox, address: str, rows: int) -> dict[str, Callable[[], object]]:
    def command(*arguments: str) -> Callable[[], object]:
        return partial(outbox.run, *arguments)

    return {
        "`status`": command("status"),
        "`/metrics`": partial(fetch, address, "/metrics"),
        "The page, with its status and failures": partial(
            fetch, address, "/", "/api/status", "/api/failures"
        ),
        "`list ID`": command("list", f"{rows // 2:032x}"),
        "`list --since 30h --until 29h`": command("list", "--since", "30h", "--until", "29h"),
        **{
            f"`list --status {status}`": command("list", "--status", status)
            for status in ("pending", "held", "failed", "processed", "cancelled")
        },
    }


def median_ms(view: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        view()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def measure(outbox: Outbox, rows: int, repeats: int) -> dict[str, float]:
    address = f"127.0.0.1:{free_port()}"
    settings = {"publisher.enabled": False, "admin.listen": address, "admin.token": TOKEN}
    instance = outbox.start(settings, config=routes())
    wait_until(lambda: address in instance.log, "the admin port")
    column = {name: median_ms(view, repeats) for name, view in views(outbox, address, rows).items()}
    instance.stop()
    return column


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    columns: dict[str, dict[str, float]] = {}

    with tempfile.TemporaryDirectory() as directory, Postgres() as server:
        db = server.create_database()
        with closing(Outbox(Path(directory), db)) as outbox:
            outbox.run("migrate")
            for state in states(outbox, db, options.rows):
                columns[state] = measure(outbox, options.rows, options.repeats)

    print("| Median, ms | " + " | ".join(columns) + " |")
    print("|---|" + "---:|" * len(columns))
    for view in next(iter(columns.values())):
        print(f"| {view} | " + " | ".join(f"{column[view]:.0f}" for column in columns.values()) + " |")
    return int(any(ms > LIMIT_MS for column in columns.values() for ms in column.values()))


if __name__ == "__main__":
    sys.exit(main())
