"""What an event costs PostgreSQL from its INSERT to its removal, with vacuum and checkpoints at work."""

import subprocess
import time
from collections.abc import Callable
from dataclasses import replace

from support import Database, debezium, wait_until
from support.process import end, spawn

from . import usage
from .drains import route_to, warm_up_debezium
from .events import DEBEZIUM, Table
from .rig import Rig, Sample

RATE = 5000
EVENTS_PER_COMMIT = 10
RETENTION_SECONDS = 10
PURGE_SECONDS = 2

# Far more often than usual, so that several of each fall into a trial.
SERVER_SETTINGS = {"checkpoint_timeout": "30s", "autovacuum_naptime": "5s"}

COUNTERS = """SELECT (SELECT last_value FROM commits), pg_current_wal_insert_lsn() - '0/0',
                     (buffers_checkpoint + buffers_clean + buffers_backend) * 8192 FROM pg_stat_bgwriter"""
SIZE = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
          WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"""


def _define_writer(db: Database, table: Table, deletes: bool = False) -> None:
    """One call is one of the application's transactions, so each contender pays one round trip."""
    insert = table.insert(f"SELECT generate_series(head, head + {EVENTS_PER_COMMIT - 1})")
    deleting = f"""WITH added AS ({insert} RETURNING ctid) SELECT array_agg(ctid) INTO tids FROM added;
                   DELETE FROM {table.name} WHERE ctid = ANY (tids)"""
    db.sql(
        f"""CREATE SEQUENCE commits;
            CREATE PROCEDURE write() LANGUAGE plpgsql AS $$
            DECLARE head int := nextval('commits') * {EVENTS_PER_COMMIT}; tids tid[];
            BEGIN {deleting if deletes else insert}; END $$"""
    )


def _live(rig: Rig, db: Database, topic: str, chore: Callable[[], object] = lambda: None) -> Sample:
    """Writes until the sizes have levelled off, and then for as long as it measures."""

    def watch(seconds: float) -> list[int]:
        sizes = []
        for _ in range(max(round(seconds / PURGE_SECONDS), 1)):
            time.sleep(PURGE_SECONDS)
            chore()
            sizes.append(int(db.value(SIZE)))
        return sizes

    def counters() -> list[float]:
        return [*map(float, db.sql(COUNTERS)[0]), usage.server_cpu_seconds(db.server), time.monotonic()]

    script = rig.directory / "write.sql"
    script.write_text("CALL write();\n")
    pace = [f"--rate={RATE // EVENTS_PER_COMMIT}", "--client=4", "--time=3600"]
    command = [
        str(db.server.tool("pgbench")),
        "--no-vacuum",
        "--protocol=prepared",
        *pace,
        f"--file={script}",
    ]
    writers: subprocess.Popen[bytes] = spawn([*command, db.url], rig.directory / "writers.log")
    try:
        watch(rig.sizes.levelling_seconds)
        before = counters()
        sizes = watch(rig.sizes.quiet_seconds)
        commits, wal, pages, cpu, seconds = (now - then for now, then in zip(counters(), before, strict=True))
        written = (db.value("SELECT last_value FROM commits") - 4) * EVENTS_PER_COMMIT  # 4 may be under way
    finally:
        end(writers)
    wait_until(lambda: rig.messages_in(topic) >= written, "the relay to have kept up", 5)
    events = commits * EVENTS_PER_COMMIT
    return {
        "postgres_us": cpu * 1e6 / events,
        "wal_bytes": wal / events,
        "page_bytes": pages / events,
        "disk_mb": sum(sizes) / len(sizes) / 2**20,
        "rate": events / seconds,
    }


def outbox(rig: Rig, table: Table) -> Sample:
    retention = {"retention.processed": f"{RETENTION_SECONDS}s", "retention.interval": f"{PURGE_SECONDS}s"}
    with (
        rig.on_own_server(SERVER_SETTINGS),
        rig.empty(table) as db,
        rig.topic() as topic,
        rig.outbox(db, table, topic) as program,
    ):
        _define_writer(db, table)
        program.start(retention)
        return _live(rig, db, topic)


def peer(rig: Rig, deletes_at_once: bool) -> Sample:
    """Its publication has only the inserts. The job that deletes old rows is quicker without an index."""
    warm_up_debezium(rig)
    dated = f"{DEBEZIUM.definition}; ALTER TABLE outbox ADD created_at timestamptz DEFAULT now()"
    table = DEBEZIUM if deletes_at_once else replace(DEBEZIUM, definition=dated)
    job = f"DELETE FROM outbox WHERE created_at < now() - interval '{RETENTION_SECONDS} s'"
    with (
        rig.on_own_server(SERVER_SETTINGS),
        rig.empty(table) as db,
        rig.topic() as topic,
        rig.debezium.connector(db) as connector,
    ):
        _define_writer(db, table, deletes_at_once)
        db.sql(f"ALTER PUBLICATION {db.value('SELECT pubname FROM pg_publication')} SET (publish = 'insert')")
        connector.start({**debezium.TUNED, **route_to(topic)})
        return _live(rig, db, topic, lambda: deletes_at_once or db.sql(job))
