"""One instance with many outboxes: what they cost at rest, and how long their events take."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from support import Database, Outbox
from support.company import entry

from . import usage
from .events import OWN, Table
from .rig import Rig, Sample

EVENTS_A_SECOND = 2  # of each outbox
QUIET_RATE = 20
LIGHT_SHARE = 0.1

# The broker stamps each message, so this is all that a latency needs.
_PAYLOAD = "jsonb_build_object('ms', extract(epoch FROM clock_timestamp()) * 1000, 'pad', repeat('x', 460))"


def _table(number: int) -> str:
    return f"tenant_{number}.outbox_messages"


def _write(db: Database, tables: list[str], topic: str, rate: float, seconds: float) -> int:
    """Commits single events at a steady rate, to each table in turn. Returns how many."""
    rounds = max(1, round(rate * seconds / len(tables)))
    steps = "".join(
        f"""due := due + interval '1 s' / {rate};
            PERFORM pg_sleep(extract(epoch FROM due - clock_timestamp()));
            INSERT INTO {table} (event_type, topic, message_key, payload)
            VALUES ('order.created', '{topic}', '{table}', {_PAYLOAD});
            COMMIT;"""
        for table in tables
    )
    with db.connect(autocommit=True) as writer:
        writer.execute(
            f"""DO $$ DECLARE due timestamptz := clock_timestamp() + random() * interval '1 s' / {rate};
                BEGIN FOR i IN 1..{rounds} LOOP {steps} END LOOP; END $$"""
        )
    return rounds * len(tables)


def _percentiles(rig: Rig, topic: str, count: int, skipped: float = 0) -> tuple[float, float]:
    while rig.messages_in(topic) < count:
        time.sleep(0.5)
    times = sorted((message.json()["ms"], message.timestamp_ms) for message in rig.kafka.read(topic))
    latencies = [arrived - written for written, arrived in times[int(len(times) * skipped) :]]
    percentiles = statistics.quantiles(latencies * 2, n=100, method="inclusive")
    return percentiles[49], percentiles[98]


def _spread(rig: Rig, dbs: list[Database], tables: list[str], share: float) -> tuple[float, float]:
    """The first half warms up: each session has to plan its statements for each table."""
    rate, seconds = len(tables) * EVENTS_A_SECOND * share, 3 * rig.sizes.seconds
    with rig.topic() as topic, ThreadPoolExecutor(len(dbs)) as pool:
        count = sum(pool.map(lambda db: _write(db, tables, topic, rate, seconds), dbs))
        return _percentiles(rig, topic, count, skipped=0.5)


def _beside_flood(rig: Rig, db: Database, outbox: Outbox, flooded: Table) -> float:
    """The p99 of a table that shares the flooded one's workers."""
    chosen = ("--outbox", "db0/tenant_0")
    outbox.run("pause", *chosen)
    flooded.load(db, rig.sizes.events)
    db.sql(f"VACUUM ANALYZE {flooded.name}")
    db.sql("CHECKPOINT")
    with rig.topic() as topic:
        outbox.run("resume", *chosen)
        count = 0
        while not count or rig.messages_in(str(outbox.settings["kafka.default_topic"])) < rig.sizes.events:
            count += _write(db, [_table(1)], topic, QUIET_RATE, min(2, rig.sizes.seconds))
        return _percentiles(rig, topic, count)[1]


def _make_databases(rig: Rig, stack: ExitStack, databases: int, schemas: int, table: Table) -> list[Database]:
    with rig.postgres.create_database() as template:
        for number in range(schemas):
            template.sql(f"CREATE SCHEMA tenant_{number}")
        rig.outbox(template).run(
            "migrate", *table.flags, settings={"database.schemas": "tenant_*"}, timeout=600
        )
        template.sql("VACUUM ANALYZE")
    dbs = [
        rig.postgres.create_database(f"TEMPLATE {template.name} STRATEGY FILE_COPY") for _ in range(databases)
    ]
    for db in [template, *dbs]:
        stack.callback(rig.postgres.drop_database, db)
    return dbs


def outboxes(rig: Rig, databases: int, table: Table = OWN) -> Sample:
    schemas = rig.sizes.schemas
    with ExitStack() as stack:
        dbs = _make_databases(rig, stack, databases, schemas, table)
        outbox = stack.enter_context(rig.outbox(dbs[0], table, stack.enter_context(rig.topic())))
        entries = ", ".join(entry(f"db{number}", db.url, schemas="tenant_*") for number, db in enumerate(dbs))
        file = rig.directory / "many.conf"
        file.write_text(f"outboxes = ( {entries} );")
        outbox.env["OUTBOX_CONFIG"] = str(file)

        began = time.monotonic()
        instance = outbox.start()
        while instance.log.count("owns 16 of 16") < databases * schemas:
            assert instance.running, instance.log
            time.sleep(0.1)
        sample = {"outboxes": databases * schemas, "start_s": time.monotonic() - began}

        tables = [_table(number) for number in range(schemas)]
        sample["light_p99_ms"] = _spread(rig, dbs, tables, LIGHT_SHARE)[1]
        sample["p50_ms"], sample["p99_ms"] = _spread(rig, dbs, tables, 1)
        time.sleep(rig.sizes.quiet_seconds)  # the janitor has then been to most tables

        backends = [usage.relay_backends(db) for db in dbs]
        pids = [instance.pid, *(pid for some in backends for pid in some)]
        before = usage.cpu_seconds(pids)
        time.sleep(rig.sizes.quiet_seconds)
        sample["idle_percent"] = 100 * (usage.cpu_seconds(pids) - before) / rig.sizes.quiet_seconds
        sample["connections"] = max(map(len, backends))
        sample["backends_mb"] = sum(map(usage.private_megabytes, pids[1:]))

        sample["quiet_p99_ms"] = _beside_flood(rig, dbs[0], outbox, replace(table, name=_table(0)))
        return sample | {"peak_mb": usage.peak_megabytes(instance.pid)}
