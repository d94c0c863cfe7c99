"""Times the operator's views of tables of five million rows, and exits 1 if a median passes 200 ms.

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
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from support import Database, Outbox, Postgres, free_port, wait_until

LIMIT_MS = 200
TOKEN = "operator-latency-benchmark"
KINDS = {"stamped": "Marked", "append-only": "Append-only"}
# Autovacuum would take one of the cores. The waiting table, which it would soon reach, is vacuumed by hand.
SERVER = {"shared_buffers": "1GB", "wal_level": "minimal", "max_wal_senders": 0, "autovacuum": "off"}
# Longer than an instance keeps a status, so that /metrics reads the table each time.
PAUSE_SECONDS = 0.3

# The newest fifth of the rows have one created_at, as those of one transaction do.
FILL = """
INSERT INTO outbox_messages (id, event_type, message_key, payload, status, created_at, processed_at,
                             published_topic)
SELECT lpad(to_hex(n), 32, '0')::uuid, 'order.created', 'order-' || n %% 100000,
       (SELECT jsonb_build_object('pad', repeat('x', 100))), %(status)s, at,
       CASE %(status)s WHEN 1 THEN at END, CASE %(status)s WHEN 1 THEN 'none' END
FROM (SELECT generate_series(1, %(rows)s) AS n) g,
     LATERAL (SELECT now() - greatest(%(rows)s / 5 * 4 - n, 0) * interval '50 ms') t (at)
"""
RECEIPTS = """
INSERT INTO outbox_messages_receipts (bucket, events, destination, partitions, offsets)
SELECT outbox_seq >> 6, array_agg(outbox_seq # hashtextextended(id::text COLLATE "C", 0)), 'none',
       array_agg(0), array_agg(outbox_seq)
FROM outbox_messages GROUP BY 1
"""


def fill(db: Database, rows: int, status: int) -> None:
    """With the triggers off, and after a TRUNCATE that spares it the WAL, which is several times as quick."""
    with db.connect() as connection:
        connection.execute("TRUNCATE outbox_messages")
        connection.execute("SET session_replication_role = replica")
        connection.execute(FILL, {"rows": rows, "status": status})
    db.sql("SELECT setval('outbox_messages_highest', last_value) FROM outbox_messages_seq")


def states(outbox: Outbox, db: Database, rows: int) -> Iterator[str]:
    """Puts the table in each state in turn."""
    fill(db, rows, 0)
    db.sql("CHECKPOINT")
    yield "backlog"

    if db.kind == "append-only":
        db.sql(RECEIPTS)
    else:
        fill(db, rows, 1)
    db.sql("UPDATE outbox_messages_partitions SET watermark = (SELECT last_value FROM outbox_messages_seq)")
    streams = rows // 50
    db.insert_many(streams, "order.created", keys=streams, size=1200)
    db.insert_many(streams, "order.created", keys=streams)
    settings = {"publisher.max_event_size": "1kB", "retention.processed": "forever"}
    outbox.drain(settings, expect=1, timeout=900, config=routes())
    assert db.value("SELECT count(*) FROM outbox_messages_lanes WHERE state = 'holding'") == streams
    db.sql("VACUUM outbox_messages_lanes")
    db.sql("CHECKPOINT")
    yield "held"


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


def deep_page(outbox: Outbox, filters: list[str], depth: int) -> list[str]:
    """The arguments for the page after so many events, or for the first if there are no more."""
    cursor = outbox.json("list", *filters, "--limit", depth, "--timeout", "5m", timeout=300)["next"]
    return [*filters, "--after", cursor] if cursor else filters


def views(outbox: Outbox, address: str, rows: int, state: str) -> dict[str, Callable[[], object]]:
    def command(*arguments: str) -> Callable[[], object]:
        return partial(outbox.run, *arguments, config=routes())

    lists = {"`list`": list[str]()}
    for status in ("pending", "held", "failed", "processed"):
        lists[f"`list --status {status}`"] = ["--status", status]
    hours = rows // 200_000
    timed: dict[str, Callable[[], object]] = {
        "`status`": command("status"),
        "`/metrics`": partial(fetch, address, "/metrics"),
        "The page, with its status": partial(fetch, address, "/", "/api/status"),
        "The failures by cause": partial(fetch, address, "/api/failures"),
        "`list ID`": command("list", f"{rows // 2:032x}"),
        "`list --since --until`": command("list", "--since", f"{hours + 1}h", "--until", f"{hours}h"),
        "`list --status cancelled`": command("list", "--status", "cancelled"),
        "`list --status dead-lettered`": command("list", "--status", "dead-lettered"),
    }
    # Which of the unread events are delayed is in no index.
    if state != "backlog":
        timed["`list --status delayed`"] = command("list", "--status", "delayed")
    for name, filters in lists.items():
        timed[name] = command("list", *filters)
        timed[f"{name}, a deep page"] = command("list", *deep_page(outbox, filters, rows // 100))
    return timed


def median_ms(view: Callable[[], object], repeats: int, pause: float) -> float:
    times = []
    for _ in range(repeats):
        time.sleep(pause)
        start = time.perf_counter()
        view()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def measure(outbox: Outbox, rows: int, state: str, repeats: int) -> dict[str, float]:
    address = f"127.0.0.1:{free_port()}"
    settings = {"publisher.enabled": False, "admin.listen": address, "admin.token": TOKEN}
    instance = outbox.start(settings, config=routes())
    wait_until(lambda: address in instance.log, "the admin port")
    column = {
        name: median_ms(view, repeats, PAUSE_SECONDS if name == "`/metrics`" else 0)
        for name, view in views(outbox, address, rows, state).items()
    }
    instance.stop()
    return column


def print_table(columns: dict[str, dict[str, float]]) -> None:
    print("| Median, ms | " + " | ".join(columns) + " |")
    print("|---|" + "---:|" * len(columns))
    for view in max(columns.values(), key=len):
        cells = (f"{column[view]:.0f}" if view in column else "" for column in columns.values())
        print(f"| {view} | " + " | ".join(cells) + " |")


def new_table(stack: ExitStack, kind: str) -> tuple[Outbox, Database]:
    directory = stack.enter_context(tempfile.TemporaryDirectory())
    db = stack.enter_context(Postgres(SERVER)).create_database()
    outbox = stack.enter_context(Outbox(Path(directory), db))
    outbox.migrate(kind)
    return outbox, db


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--kind", choices=KINDS, action="append", help="only this kind of table")
    options = parser.parse_args()
    columns: dict[str, dict[str, float]] = {}

    with ExitStack() as stack:
        tables = {kind: new_table(stack, kind) for kind in options.kind or KINDS}
        steps = [states(outbox, db, options.rows) for outbox, db in tables.values()]
        pool = stack.enter_context(ThreadPoolExecutor())
        # The tables are loaded side by side, and measured in turn.
        while reached := set(pool.map(lambda step: next(step, ""), steps)) - {""}:
            (state,) = reached
            for kind, (outbox, _) in tables.items():
                columns[f"{KINDS[kind]}, {state}"] = measure(outbox, options.rows, state, options.repeats)

    print_table(columns)
    return int(any(ms > LIMIT_MS for column in columns.values() for ms in column.values()))


if __name__ == "__main__":
    sys.exit(main())
