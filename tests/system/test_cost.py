"""The work and the memory that an event costs do not grow with the table. Work is counted, never timed."""

import time
from urllib.request import ProxyHandler, build_opener
from urllib.request import Request as HttpRequest

import pytest

from support import Postgres, free_port, wait_until
from support.traps import KafkaTrap, Request, Traffic, delivery_settings, limit_event_size

MB = 1 << 20
BATCH = 1_000
OURS = "userid = 'relay'::regrole AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())"
SCANS = f"{OURS} AND position('array_send(s.numbers)' IN query) > 0"  # each has one row besides its events

# The audit, and the alarms' look at the failures and the status, come when they like. Their size is capped.
# These fragments hold no constant or comment, which pg_stat_statements keeps at some times and not at others.
AUDIT_AND_FAILURES = {"::tid AND e.ctid < ": 20_000, "o.place < w.place": 20_000, "AS example_id": 20_000}
NOTICES = "AS next_state"
CHORES = AUDIT_AND_FAILURES | {"AS held_streams": 40_000}


@pytest.fixture(scope="module")
def counting_postgres():
    with Postgres({"shared_preload_libraries": "pg_stat_statements", "autovacuum": "off"}) as server:
        with server.create_database() as db:
            db.sql("CREATE ROLE relay LOGIN SUPERUSER")
        yield server


@pytest.fixture
def db(counting_postgres, cleanup):
    database = counting_postgres.create_database()
    cleanup.callback(counting_postgres.drop_database, database)
    database.sql("CREATE EXTENSION pg_stat_statements")
    return database


@pytest.fixture
def relay(outbox, db):
    """Connects under a role of its own, so that its statements can be told from the test's."""
    outbox.settings |= {"database.url": db.url_with(user="relay"), "publisher.workers": 2}
    outbox.settings |= {"publisher.batch_size": BATCH}
    return outbox


def blocks_per_statement(db, work):
    """The mean number of blocks that each kind of the program's statements touches during `work`."""
    db.sql("SELECT pg_stat_statements_reset()")
    work()
    query = f"SELECT query, (shared_blks_hit + shared_blks_read) / calls FROM pg_stat_statements WHERE {OURS}"
    return dict(db.sql(query))


def trickle(db, topic):
    """Twenty events, one after the other, so that each has polls of its own."""
    for number in range(20):
        event = db.insert(topic, f"trickle-{number}")
        wait_until(lambda event=event: db.row(event)["status"] == 1, "the event to go")


def wait_watermarks_stored(db):
    behind = "watermark < (SELECT last_value FROM outbox_messages_seq)"
    wait_until(lambda: not db.count(behind, table="outbox_messages_partitions"), "the watermarks", 600)


def assert_cost_stays(db, grow, work, chores=CHORES):
    """An index gets a level or two deeper. Reading the added rows would cost thousands of blocks."""

    def cap(query):
        return next((blocks for fragment, blocks in chores.items() if fragment in query), None)

    work()
    small = max(blocks for query, blocks in blocks_per_statement(db, work).items() if not cap(query))
    grow()
    wait_watermarks_stored(db)
    work()
    for query, blocks in blocks_per_statement(db, work).items():
        assert blocks <= (cap(query) or 3 * small + 50), query


@pytest.mark.parametrize("kind", ["failed", "held", "delayed"])
def test_waiting_rows_at_the_head_cost_other_events_nothing(relay, db, kafka, size, kind):
    topic = kafka.topic()
    limit_event_size(kafka, topic, 100_000)
    count = size(20_000, 100_000)

    def pile_up():
        if kind == "held":
            db.insert(topic, "stuck-0", {"pad": "x" * 200_000})
            db.insert_many(count - 1, topic, keys=1, size=200, prefix="stuck-")
        else:
            db.sql(
                """INSERT INTO outbox_messages (event_type, message_key, payload, deliver_at)
                   SELECT %s, 'stuck-' || i, to_jsonb(repeat('x', 200)), now() + %s::interval
                   FROM generate_series(1, %s) i""",
                ("no such topic!", None, count) if kind == "failed" else (topic, "1 day", count),
            )
        aside = ["holding"] if kind == "failed" else ["holding", "waiting", "delayed"]
        wait_until(lambda: db.entries(*aside) == count, "the rows to be set aside", 600)

    relay.start({"retry.max_attempts": 1})
    assert_cost_stays(db, pile_up, lambda: trickle(db, topic))
    relay.verify()


def test_a_look_at_the_failures_reads_only_the_latest(relay, db):
    address, token, count = f"127.0.0.1:{free_port()}", "a-token-for-this-test", 20_000
    relay.start({"retry.max_attempts": 1, "admin.listen": address, "admin.token": token})
    db.insert_many(count, "no such topic!", keys=count, size=200)
    wait_until(lambda: db.entries("holding") == count, "the rows to fail", 600)
    request = HttpRequest(f"http://{address}/api/failures", headers={"Authorization": f"Bearer {token}"})

    costs = blocks_per_statement(db, lambda: build_opener(ProxyHandler({})).open(request).close())
    assert (
        max(blocks for query, blocks in costs.items() if "AS example_id" in query) <= CHORES["AS example_id"]
    )


def test_a_deleted_failure_is_found_among_many_without_a_search(relay, db, kafka, size):
    topic = kafka.topic()
    count = size(20_000, 100_000)
    relay.start({"retry.max_attempts": 1})
    db.insert_many(count, "no such topic!", keys=count, size=200)
    limit_event_size(kafka, topic, 100_000)
    failure = db.insert(topic, "last", {"pad": "x" * 200_000})
    follower = db.insert(topic, "last")
    wait_until(lambda: db.entries("holding") == count + 1, "the rows to fail", 600)
    assert db.row(follower)["status"] == 0

    def delete():
        db.sql("DELETE FROM outbox_messages WHERE id = %s", (failure,))
        wait_until(lambda: db.row(follower)["status"] == 1, "the stream to go on", 120)

    (blocks,) = (blocks for query, blocks in blocks_per_statement(db, delete).items() if NOTICES in query)
    assert blocks <= 200


def test_an_old_snapshot_does_not_make_polls_dearer(relay, db, kafka, size):
    topic = kafka.topic()
    report = db.connect()
    report.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    report.execute("SELECT pg_current_xact_id(), count(*) FROM outbox_messages")

    def pass_many():
        db.insert_many(size(30_000, 1_000_000), topic, size=200)
        db.wait_processed(timeout=900)

    relay.start()
    assert_cost_stays(db, pass_many, lambda: trickle(db, topic))
    relay.verify(duplicates=False)


def test_processed_rows_make_neither_leases_nor_status_nor_metrics_dearer(relay, db, kafka, size):
    topic = kafka.topic()
    address = f"127.0.0.1:{free_port()}"

    def work():
        trickle(db, topic)
        relay.run("status")
        for _ in range(3):
            with build_opener(ProxyHandler({})).open(f"http://{address}/metrics") as answer:
                assert b"outbox_" in answer.read()
            time.sleep(0.5)  # a scraper's pace; a faster one may be served from a cache

    def add_history():
        db.sql(
            """INSERT INTO outbox_messages (event_type, message_key, payload, status, processed_at)
               SELECT %s, i, to_jsonb(repeat('x', 200)), 1, now() FROM generate_series(1, %s) i""",
            (topic, size(50_000, 3_000_000)),
        )

    relay.start({"admin.listen": address})
    assert_cost_stays(db, add_history, work, AUDIT_AND_FAILURES)


@pytest.mark.parametrize("history", [0, 2_000], ids=["empty", "all processed"])
def test_stale_statistics_cause_no_sequential_scan_and_no_large_lease(relay, db, kafka, size, history):
    topic = kafka.topic()
    count = size(20_000, 1_000_000)
    db.insert_many(history, topic)
    relay.drain()
    db.sql("VACUUM ANALYZE outbox_messages")
    db.sql("""CREATE TABLE lease_sizes (size bigint);
              CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
                  INSERT INTO public.lease_sizes SELECT count(*) FROM changed WHERE status = 0;
                  RETURN NULL; END';
              CREATE TRIGGER note AFTER UPDATE ON outbox_messages REFERENCING NEW TABLE AS changed
              FOR EACH STATEMENT EXECUTE FUNCTION note()""")
    instance = relay.start()
    trickle(db, topic)  # plans are made and cached while the table is small

    writer = db.connect()
    db.insert_many(count, topic, conn=writer)
    db.sql("SELECT pg_stat_statements_reset()")  # polls have stepped over the rows while they were invisible
    writer.commit()
    last = db.insert(topic, "last")
    wait_until(lambda: db.row(last)["status"] == 1, "the last event", 900)
    db.wait_processed(timeout=900)
    instance.stop()
    blocks = db.value(f"SELECT sum(shared_blks_hit + shared_blks_read) FROM pg_stat_statements WHERE {OURS}")
    assert blocks / count < 50
    assert blocks_of_one_read(db) < 10 * BATCH
    assert 0 < db.value("SELECT max(size) FROM lease_sizes") <= BATCH
    relay.verify(duplicates=False)


def blocks_of_one_read(db):
    return db.value(
        f"SELECT max((shared_blks_hit + shared_blks_read) / calls) FROM pg_stat_statements WHERE {SCANS}"
    )


def test_instances_purge_only_expired_rows_in_small_deletes_while_events_flow(relay, db, kafka, size):
    topic = kafka.topic()
    expired = size(30_000, 500_000)
    add_old = """INSERT INTO outbox_messages
                     (event_type, status, created_at, processed_at, deliver_at, payload)
                 SELECT %s, %s, now() - interval '30 days', now() + %s::interval, now() + %s::interval,
                        to_jsonb(repeat('x', 200))
                 FROM generate_series(1, %s)"""
    db.sql(add_old, ("expired", 1, "-30 days", None, expired))
    db.sql(add_old, ("expired", 3, "-30 days", None, 100))
    db.sql(add_old, ("kept", 2, "-30 days", None, 100))
    db.sql(add_old, ("kept", 0, None, "1 day", 100))
    db.sql(add_old, ("kept", 1, "1 hour", None, 100))
    db.sql("""CREATE TABLE deletes (size bigint, youngest interval, unfinished bigint);
              CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
                  INSERT INTO public.deletes
                  SELECT count(*), min(now() - processed_at), count(*) FILTER (WHERE status IN (0, 2))
                  FROM gone; RETURN NULL; END';
              CREATE TRIGGER note AFTER DELETE ON outbox_messages REFERENCING OLD TABLE AS gone
              FOR EACH STATEMENT EXECUTE FUNCTION note()""")

    relay.settings |= {"retention.processed": "2s", "retention.interval": "1s"}
    with Traffic(db, topic):
        for _ in range(3):
            relay.start()
        relay.run("purge", timeout=600)
        wait_until(lambda: not db.count("event_type = 'expired'"), "the old rows to go", 600)
        for _ in range(2):
            event = db.insert(topic)
            wait_until(lambda event=event: not db.count("id = %s", [event]), "a new row to be purged in turn")
    wait_until(lambda: db.count() == db.count("event_type = 'kept'") == 300, "the table to level off")

    [(largest, youngest, unfinished)] = db.sql(
        "SELECT max(size), min(youngest), sum(unfinished) FROM deletes"
    )
    assert largest <= 10_000
    assert youngest.total_seconds() >= 2
    assert unfinished == 0
    assert "deadlock" not in db.server.log


@pytest.mark.parametrize(
    ("counts", "padding"), [((40_000, 1_000_000), 0), ((150, 2_000), 900_000)], ids=["small", "900 kB"]
)
def test_memory_stays_within_max_in_flight_behind_a_slow_broker(
    outbox, db, kafka, kafka_proxy, size, counts, padding
):
    topic = kafka.topic()
    instance = outbox.start(
        {"publisher.max_in_flight": "8MB", "kafka.brokers": kafka_proxy.address}, env=without_quarantine()
    )
    trickle(db, topic)
    base = instance.peak_rss()

    writer = db.connect()
    db.insert_many(size(*counts), topic, size=padding, conn=writer)
    kafka_proxy.silence("replies")  # only now: nothing is read for a broker that is known to be away
    writer.commit()
    wait_until(db.entries, "the overflow to be parked")
    kafka_proxy.restore()
    kafka_proxy.delay(0.01)
    db.wait_processed(timeout=900)
    assert instance.peak_rss() - base < (8 + 48) * MB
    assert db.count("status <> 1") == 0


def test_large_rows_after_small_ones_are_not_all_sent_in_one_read(relay, db, kafka):
    topic = kafka.topic()
    count = 200
    relay.start({"publisher.max_in_flight": "4MB"})
    trickle(db, topic)
    db.sql("SELECT pg_stat_statements_reset()")
    db.insert_many(count, topic, size=200_000)
    db.wait_processed()
    assert count <= db.value(f"SELECT sum(rows - calls) FROM pg_stat_statements WHERE {SCANS}") < 1.5 * count
    relay.verify(duplicates=False)


def without_quarantine():
    """AddressSanitizer would keep freed memory."""
    return {"ASAN_OPTIONS": "quarantine_size_mb=0:allocator_release_to_os_interval_ms=0"}


@pytest.mark.parametrize(
    "column", [("payload", "to_jsonb(repeat('x', %s))"), ("payload_bytes", "repeat('x', %s)::bytea")], ids=min
)
def test_a_giant_row_fails_without_being_fetched(outbox, db, kafka, size, column):
    topic = kafka.topic()
    instance = outbox.start({"retry.max_attempts": 1}, env=without_quarantine())
    trickle(db, topic)
    base = instance.peak_rss()

    insert = "INSERT INTO outbox_messages (event_type, {}) VALUES ('{topic}', {}) RETURNING id"
    giant = db.value(insert.format(*column, topic=topic), [size(50, 200) * MB])
    status = "SELECT error_message FROM outbox_messages WHERE id = %s AND status = 2"
    assert "max_event_size" in wait_until(lambda: db.value(status, [giant]), "the giant to fail")
    trickle(db, topic)
    assert instance.peak_rss() - base < 16 * MB


def test_one_key_sends_hundreds_of_events_per_round_trip(outbox, db, kafka, cleanup, size):
    """Five requests at most are under way at once, but a round trip takes at least one."""
    count = size(20_000, 200_000)
    db.insert_many(count, kafka.topic(), keys=1)
    trap = cleanup.enter_context(KafkaTrap(kafka))
    trap.delay(0.025)
    outbox.drain({"kafka.brokers": trap.address})
    assert count / trap.seen[Request.PRODUCE] >= 200
    outbox.verify(duplicates=False)


def test_polls_are_fewer_while_the_broker_is_behind(relay, db, kafka, cleanup):
    """One in 10 ms instead of one in 2. A slow machine only makes them fewer."""
    topic = kafka.topic()
    trap = cleanup.enter_context(KafkaTrap(kafka))
    relay.start({"kafka.brokers": trap.address, "publisher.workers": 1})
    trickle(db, topic)
    trap.hold(Request.PRODUCE)
    db.insert(topic, "first")
    trap.wait()
    began = time.monotonic()
    db.sql("SELECT pg_stat_statements_reset()")
    while time.monotonic() < began + 1:
        db.insert(topic, "steady")
        time.sleep(0.001)
    reads = db.value(f"SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE {SCANS}")
    assert 0 < reads <= 120 * (time.monotonic() - began)
    trap.release()
    db.wait_processed()
    relay.verify()


@pytest.mark.long
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_memory_stays_level_over_ten_million_events(new_postgres, new_outbox, kafka, delivery):
    db = new_postgres({"autovacuum_naptime": "5s"}).create_database()
    outbox = new_outbox(db, kafka)
    topic = kafka.topic(config={"retention.bytes": 64 * MB, "segment.bytes": 64 * MB})
    instance = outbox.start(
        delivery_settings(kafka, delivery) | {"retention.processed": "0s"}, env=without_quarantine()
    )
    peaks = []
    for step in range(100):
        db.insert_many(100_000, topic, keys=50_000, prefix=f"{step}-")
        wait_until(lambda: not db.value("SELECT true FROM outbox_messages LIMIT 1"), "the rows to go", 600)
        peaks.append(instance.peak_rss())
    print("peak resident MB after each million:", [round(peak / MB, 1) for peak in peaks[9::10]])
    assert peaks[-1] - peaks[19] < 8 * MB  # a byte an event
