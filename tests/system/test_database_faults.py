"""PostgreSQL goes away, fails over, hides behind a pooler, has odd defaults, or is restored elsewhere."""

import os
import socket
import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from support import Database, free_port, stays, wait_until
from support.process import end, spawn
from support.tables import CLASSIC
from support.traps import ForgetfulProxy, Gate, Traffic, delivery_settings, wait_progress

pytestmark = pytest.mark.kinds("stamped", "append-only")

RECOVERY_SECONDS = 30


def assert_all_sent(outbox, **options):
    outbox.db.wait_processed()
    assert outbox.db.count("status <> 1 OR retry_count > 0") == 0
    outbox.verify(**options)


@pytest.mark.parametrize("step", ["lease", "mark"])
def test_every_worker_resumes_after_its_backend_is_terminated(outbox, db, kafka, step):
    topic = kafka.topic()
    db.insert_many(2_000, topic)
    gate = Gate(db, step)
    outbox.start()
    for _ in range(2):
        gate.wait()
        gate.terminate()
    gate.open()
    db.insert_many(2_000, topic)
    assert_all_sent(outbox)


@pytest.mark.kinds("stamped")
def test_purging_resumes_after_its_backend_is_terminated(outbox, db, kafka):
    db.insert_many(500, kafka.topic())
    gate = Gate(db, "purge")
    outbox.start({"retention.processed": "1s", "retention.interval": "1s"})
    gate.wait()
    gate.terminate()
    gate.open()
    wait_until(lambda: db.count() == 0, "the rows to be purged")


def test_an_absent_server_is_awaited_calmly_and_a_restart_survived(
    new_postgres, new_outbox, new_proxy, kafka
):
    server = new_postgres()
    db = server.create_database()
    outbox = new_outbox(db, kafka)
    link = new_proxy(server.port)
    server.stop()
    instance = outbox.start({"database.url": db.url_with(link.port)})
    wait_until(lambda: link.accepted, "a first attempt")
    stays(lambda: link.accepted < 100 and instance.log.count("\n") < 20, "few attempts and log lines", 5)

    server.start()
    with Traffic(db, kafka.topic()):
        for stop in (server.stop, server.crash):
            wait_progress(db)
            stop()
            server.start()
        wait_progress(db)
    assert_all_sent(outbox)
    assert instance.log.count("\n") < 60


@pytest.mark.parametrize("old_primary", ["gone", "read-only"])
def test_a_promoted_standby_takes_over_though_it_lacks_the_last_writes(
    new_postgres, new_outbox, kafka, old_primary
):
    """Its sequence is behind what the instance has seen, so new events draw numbers that were passed."""
    primary = new_postgres()
    db = primary.create_database()
    outbox = new_outbox(db, kafka)
    topic, unreplicated = kafka.topic(), kafka.topic()
    db.insert_many(500, topic)
    standby = new_postgres(
        {"recovery_target": "immediate", "recovery_target_action": "pause"}, standby_of=primary
    )
    hosts = f"127.0.0.1:{primary.port},127.0.0.1:{standby.port}"
    outbox.start({"database.url": f"postgresql://postgres@{hosts}/{db.name}"})
    db.insert_many(2_000, unreplicated)
    db.wait_processed()

    primary.crash()
    if old_primary == "read-only":
        primary.install_file("standby.signal", b"")
        primary.start()
    standby.promote()
    with Database(standby, db.name) as promoted:
        promoted.kind = db.kind
        promoted.insert_many(500, topic, prefix="later-")
        promoted.wait_processed(timeout=RECOVERY_SECONDS)
        new_outbox(promoted, kafka, migrate=False).verify(topic)
        assert promoted.count("event_type = %s", [unreplicated]) == 0


def test_connections_that_go_silent_for_good_are_replaced(outbox, db, kafka, cleanup):
    link = cleanup.enter_context(ForgetfulProxy(db.server.port))
    with Traffic(db, kafka.topic()):
        outbox.start({"database.url": db.url_with(link.port), "publisher.lease": "3s"})
        wait_progress(db)
        link.forget()
        wait_progress(db, RECOVERY_SECONDS)
    assert_all_sent(outbox)


def test_publishing_resumes_after_the_table_was_locked_for_longer_than_the_lease(outbox, db, kafka):
    topic = kafka.topic()
    with Traffic(db, topic):
        outbox.start({"publisher.lease": "1s"})
        wait_progress(db)
        with db.connect() as migration:
            migration.execute("LOCK TABLE outbox_messages")
            db.insert_many(100, topic, prefix="locked-", conn=migration)
            migration.execute("SELECT pg_sleep(4)")
        wait_progress(db, RECOVERY_SECONDS)
    assert_all_sent(outbox)


@pytest.fixture
def pooled_url(db, tmp_path, cleanup):
    """Through PgBouncer in transaction mode, with fewer server connections than the instances have."""
    port = free_port()
    (tmp_path / "users.txt").write_text('"postgres" ""\n')
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={db.server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = trust\nauth_file = users.txt\npool_mode = transaction\ndefault_pool_size = 3\n"
    )
    as_user = ["--user=nobody"] if os.geteuid() == 0 else []
    pooler = spawn(
        ["/usr/sbin/pgbouncer", *as_user, "pgbouncer.ini"], tmp_path / "pgbouncer.log", cwd=tmp_path
    )
    cleanup.callback(end, pooler)

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    wait_until(listens, "PgBouncer")
    return db.url_with(port)


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_everything_works_through_pgbouncer_and_leaves_no_trace_in_a_session(
    new_outbox, db, kafka, pooled_url, delivery, table_kind
):
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings = delivery_settings(kafka, delivery) | {"database.url": pooled_url}
    outbox.migrate(table_kind)
    with Traffic(db, kafka.topic()):
        instances = [outbox.start(), outbox.start()]
        wait_progress(db)
        instances[0].stop()
        wait_progress(db)
    assert_all_sent(outbox, duplicates=False)
    for command in ("check", "status", "list", "pause", "resume", "purge", "reconcile"):
        outbox.run(command)
    instances[1].stop()
    event, topic = db.sql(f"SELECT id::text, published_topic FROM {db.events} LIMIT 1")[0]
    outbox.run("replay", event, "--to", kafka.topic())
    outbox.run("replay", event, "--destination", topic, "--expect", 1, "--request-id", "r")
    outbox.run("erase", event)

    clients = [psycopg.connect(pooled_url, prepare_threshold=None) for _ in range(3)]
    for client in clients:  # each open transaction holds another server connection
        left = client.execute("""SELECT name FROM pg_settings WHERE source = 'session'
                                 UNION ALL SELECT name FROM pg_prepared_statements
                                 UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory'""")
        assert {name for (name,) in left} <= {"application_name", "client_encoding"}  # the pooler's own
    for client in clients:
        client.close()


def test_several_outboxes_work_through_pgbouncer_while_one_is_locked(
    company, db, kafka, pooled_url, table_kind
):
    topic, (locked, free) = kafka.topic(), company.tenants(2, db)
    company.outbox.settings = {"database.url": pooled_url, "publisher.workers": 1}
    company.outbox.run("migrate", *["--append-only"] * (table_kind == "append-only"))
    instance = company.outbox.start()
    locked.write(topic)
    company.wait_processed()

    with db.connect() as blocker:
        blocker.execute(f"LOCK TABLE {locked.table}")
        locked.write(topic, conn=blocker)
        instance.wait_log(rf"\[{locked.name}\] .*kept the table locked")
        free.write(topic)
        company.wait_processed([free])
    assert company.verify(topic) == 30


@pytest.mark.parametrize("classic", [False, True], ids=["own table", "classic table"])
@pytest.mark.kinds("stamped")
def test_odd_defaults_of_the_database_change_nothing(postgres, new_outbox, kafka, cleanup, classic):
    db = postgres.create_database("ENCODING 'LATIN1' TEMPLATE template0")
    cleanup.callback(postgres.drop_database, db)
    db.sql("SET client_encoding = 'UTF8'")  # this session keeps the usual defaults
    db.sql("""CREATE SCHEMA decoy;
              CREATE FUNCTION decoy.hashtext(text) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1 / 0'""")
    if classic:
        db.sql(CLASSIC.create)
    for setting in (
        "default_transaction_isolation = serializable",
        "TimeZone = 'Pacific/Kiritimati'",
        "DateStyle = 'SQL, DMY'",
        "IntervalStyle = sql_standard",
        "bytea_output = escape",
        "standard_conforming_strings = off",
        'search_path = "no such", decoy',
    ):
        db.sql(f"ALTER DATABASE {db.name} SET {setting}")
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings = {"database.table": "public.outbox_messages", "retention.processed": "1h"}
    outbox.run("migrate")
    topic = kafka.topic()
    outbox.start({"retention.interval": "1s"})
    outbox.start({"retention.interval": "1s"})

    db.sql(
        """INSERT INTO outbox_messages (id, event_type, topic, payload, headers, status, created_at,
                                        partition_key)
           SELECT gen_random_uuid(), 'café', %s, jsonb_build_object('n', i, 'é', 'a\\b'), '{"à": "ü"}', 0,
                  '2024-02-03 04:05:06.789', i %% 50 FROM generate_series(1, 1000) i""",
        [topic],
    )
    db.wait_processed()
    message = outbox.verify(duplicates=False).messages[0]
    assert message.json()["é"] == "a\\b"
    assert (message.headers["event_type"], message.headers["à"]) == ("café", "ü")
    assert datetime.fromisoformat(message.headers["created_at"]) == datetime(
        2024, 2, 3, 4, 5, 6, 789_000, UTC
    )
    assert abs(db.value("SELECT now() - min(processed_at) FROM outbox_messages")) < timedelta(minutes=10)
    for command in ("purge", "status", "list", "check"):
        outbox.run(command)
    assert db.count() == 1000


@pytest.mark.parametrize("sequence", ["restored", "left behind"])
@pytest.mark.kinds("stamped")
def test_a_copy_in_a_new_cluster_sends_its_pending_and_leased_rows_and_new_ones(
    outbox, db, kafka, new_postgres, new_outbox, sequence
):
    topic = kafka.topic()
    db.insert_many(1_000, topic)
    outbox.drain()
    db.insert_many(1_000, topic)
    gate = Gate(db, "mark")
    old = outbox.start({"publisher.lease": "3s"})
    gate.wait()
    old.kill()
    gate.terminate()
    gate.open()
    db.insert_many(1_000, topic)
    assert db.count("locked_by IS NOT NULL") > 0

    copy = new_postgres().create_database()
    dump = subprocess.check_output([db.server.tool("pg_dump"), db.url])
    if sequence == "left behind":
        dump = b"\n".join(line for line in dump.split(b"\n") if b"pg_catalog.setval" not in line)
    restore = [db.server.tool("psql"), "-X", "-v", "ON_ERROR_STOP=1", copy.url]
    subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)

    def add_events(first):
        copy.sql(
            """INSERT INTO outbox_messages (event_type, message_key, payload)
               SELECT %s, 'key-' || i %% 100, jsonb_build_object('n', i)
               FROM generate_series(%s::int, %s + 499) i""",
            (topic, first, first),
        )

    restored = new_outbox(copy, kafka, migrate=False)
    add_events(100_000)
    restored.start()
    copy.wait_processed(3_500)
    add_events(200_000)
    assert_all_sent(restored)
