"""The append-only table: rows never change, whole segments are freed, and a marked table can become one."""

import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support import stays, unique, wait_until
from support.database import TABLE
from support.debezium import TABLE_SQL
from support.tables import CLASSIC, PRISMA
from support.traps import KafkaTrap, Request, Traffic, delivery_settings, limit_event_size
from support.versions import released_grants

RECEIPTS, ASIDE = f"{TABLE}_receipts", f"{TABLE}_aside"
AT_ONCE = {"retention.processed": "0s"}


@pytest.fixture
def table_kind():
    return "append-only"


def stored(db):
    """The rows that the segments hold."""
    return db.value(f"SELECT count(*) FROM {TABLE}")


def pass_time(db, interval):
    db.sql(f"UPDATE {RECEIPTS} SET noted_at = noted_at - %s::interval", [interval])
    db.sql(f"UPDATE {ASIDE} SET processed_at = processed_at - %s::interval", [interval])


def segment_of(db, event):
    return db.value(f"SELECT tableoid::regclass::text FROM {TABLE} WHERE id = %s", [event])


def numbers(kafka, topic):
    return [message.json()["n"] for message in kafka.read(topic)]


def hold_a_stream(outbox, db, kafka):
    """Returns a topic, and the failed event that holds another behind it."""
    topic = kafka.topic()
    limit_event_size(kafka, topic, 1_000)
    failed = db.insert(topic, "key", {"n": 0, "pad": uuid.uuid4().hex * 100})
    db.insert(topic, "key")
    outbox.drain({"retry.max_attempts": 1}, expect=1)
    limit_event_size(kafka, topic, 1_000_000)
    return topic, failed


def test_no_row_changes_and_the_view_says_what_became_of_each_event(outbox, db, kafka):
    topic, other = kafka.topic(), kafka.topic()
    for _ in range(3):
        db.insert_many(100, topic)
        db.insert_many(30, other)
    rows = db.sql(f"SELECT ctid::text, xmin::text, xmax::text, * FROM {TABLE} ORDER BY outbox_seq")

    outbox.drain()
    outbox.run("replay", "--destination", other)
    outbox.drain()

    assert db.sql(f"SELECT ctid::text, xmin::text, xmax::text, * FROM {TABLE} ORDER BY outbox_seq") == rows
    latest = {m.id: (m.topic, m.partition, m.offset) for name in (topic, other) for m in kafka.read(name)}
    view = db.sql(
        f"""SELECT id::text, published_topic, published_partition, published_offset FROM {db.events}
            WHERE status = 1 AND processed_at IS NOT NULL AND locked_by IS NULL"""
    )
    assert len(view) == 390
    assert {row[0]: row[1:] for row in view} == latest
    assert db.count(table=ASIDE) == 90


def test_the_classic_insert_works_and_an_id_may_come_twice(outbox, db, kafka):
    topic, event = kafka.topic(), uuid.uuid4()
    for n in (1, 2):
        db.sql(
            f"""INSERT INTO {TABLE} (id, event_type, topic, payload, headers, status, created_at,
                    processed_at, retry_count, error_message, locked_by, locked_until, partition_key)
                VALUES (%s, 'made', %s, %s, '{{}}', 0, now(), NULL, 0, NULL, NULL, NULL, 7)""",
            [event, topic, f'{{"n": {n}}}'],
        )
    outbox.drain()
    assert outbox.json("replay", event)["changed"] == 2
    outbox.drain()
    assert numbers(kafka, topic) == [1, 2, 1, 2]


def test_a_sent_event_stays_for_its_retention_and_at_most_a_quarter_longer(outbox, db, kafka):
    topic = kafka.topic()
    first = db.insert(topic)
    db.insert_many(200, topic)
    outbox.drain()
    pass_time(db, "99 h")
    old_segment = segment_of(db, first)
    outbox.start({"retention.processed": "100h"})
    wait_until(lambda: segment_of(db, db.insert(topic)) != old_segment, "inserts to go to another segment")
    stays(lambda: db.count("outbox_seq <= 201 AND status = 1") == 201, "the events", 5)

    pass_time(db, "25 h")

    wait_until(lambda: not db.value("SELECT pg_relation_size(%s)", [old_segment]), "the segment to be freed")
    assert db.count() == len(kafka.read(topic)) - 201
    wait_until(lambda: not db.count("bucket < 3", table=RECEIPTS), "the receipts to go")
    wait_until(lambda: not db.count("bucket < 3", table=f"{TABLE}_batches"), "the leases to go")


def test_unsent_events_outlast_their_segment_and_keep_no_other(outbox, db, kafka):
    held, failed = hold_a_stream(outbox, db, kafka)
    topic = kafka.topic()
    db.insert_many(100, topic)
    delayed = db.insert(topic, "later", deliver_at=db.value("SELECT now() + interval '1 day'"))
    outbox.drain(expect=1)
    pass_time(db, "2 h")
    db.insert_many(5, topic)
    outbox.drain(expect=1)
    db.insert_many(700, topic, keys=3)
    retention = {"retention.processed": "1h"}

    assert outbox.json("purge", "--dry-run", settings=retention)["purged"] == 100
    assert stored(db) == 808
    assert outbox.json("purge", settings=retention)["purged"] == 100

    assert stored(db) == 0
    assert [db.count(f"status = {status}") for status in (0, 1, 2)] == [702, 5, 1]
    db.insert_many(50, topic, keys=3)
    outbox.run("retry", failed)
    outbox.drain()
    assert numbers(kafka, held) == [0, 1]
    assert db.sql(f"SELECT id::text FROM {db.events} WHERE status <> 1") == [(delayed,)]
    by_key = {}
    for message in kafka.read(topic):
        by_key.setdefault(message.key, []).append(message.json()["n"])
    assert sum(map(len, by_key.values())) == 855
    assert all(stream == sorted(set(stream)) for stream in by_key.values())


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_events_in_flight_are_sent_once_though_their_segment_is_freed(outbox, db, kafka, cleanup, delivery):
    topic = kafka.topic()
    db.insert(topic)
    outbox.drain()
    db.insert_many(50, topic, keys=5)
    trap = cleanup.enter_context(KafkaTrap(kafka))
    trap.hold(Request.PRODUCE, "replies")
    instance = outbox.start(delivery_settings(kafka, delivery) | {"kafka.brokers": trap.address})
    trap.wait()

    outbox.run("purge", settings=AT_ONCE)
    assert stored(db) == 0
    trap.release()

    db.wait_processed()
    instance.stop()
    assert sorted(numbers(kafka, topic)) == list(range(1, 52))


def test_an_open_transaction_keeps_its_segment_and_holds_up_no_insert(outbox, db, kafka):
    topic = kafka.topic()
    db.insert(topic)
    slow = db.connect()
    db.insert(topic, conn=slow)
    db.insert(topic)
    outbox.drain()
    application = db.connect(autocommit=True)
    application.execute("SET lock_timeout = '1ms'")

    purge = outbox.start(AT_ONCE, args=("purge",))
    while purge.running:
        db.insert("unsent", conn=application)
    purge.wait()

    assert "a transaction or a dump is using it" in purge.log
    slow.commit()
    outbox.run("purge", settings=AT_ONCE)
    outbox.run("cancel", "--event-type", "unsent")
    outbox.drain()
    assert sorted(numbers(kafka, topic)) == [1, 2, 3]


def test_no_segment_is_freed_under_a_dump(outbox, db, kafka):
    db.insert(kafka.topic())
    outbox.drain()
    with psycopg.connect(db.url, application_name="pg_dump"):
        assert outbox.json("purge", settings=AT_ONCE)["purged"] == 0
    wait_until(lambda: not db.count("application_name = 'pg_dump'", table="pg_stat_activity"))
    assert outbox.json("purge", settings=AT_ONCE)["purged"] == 1


def test_inserts_go_on_when_no_segment_is_free(outbox, db, kafka):
    topic = kafka.topic()
    for segment in range(8):
        db.sql(f"SELECT setval('{TABLE}_segment_seq', %s::bigint << 56)", [segment])
        db.insert(topic, "key")
    outbox.drain()
    pass_time(db, "50 h")
    outbox.start({"retention.processed": "100h"})
    stays(lambda: segment_of(db, db.insert(topic, "key")) == f"{TABLE}_segment_7", "the segment", 2)
    db.sql(f"SELECT setval('{TABLE}_segment_seq', (8::bigint << 56) - 1)")
    db.insert(topic, "key")
    db.wait_processed()
    outbox.verify(duplicates=False)


@pytest.mark.parametrize("sequences", ["restored", "left behind"])
def test_a_dump_has_every_event_with_its_state(outbox, db, kafka, new_postgres, new_outbox, sequences):
    held, failed = hold_a_stream(outbox, db, kafka)
    topic = kafka.topic()
    db.insert_many(300, topic, keys=3)
    outbox.drain(expect=1)
    db.insert_many(300, topic, keys=3)
    copy = new_postgres().create_database()
    dump = subprocess.check_output([db.server.tool("pg_dump"), db.url])
    if sequences == "left behind":
        dump = b"\n".join(line for line in dump.split(b"\n") if b"pg_catalog.setval" not in line)
    restore = [db.server.tool("psql"), "-X", "-v", "ON_ERROR_STOP=1", copy.url]
    subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)
    copy.kind = db.kind
    for n in range(1_000, 1_100):
        copy.insert(topic, "key-0", {"n": n})

    restored = new_outbox(copy, kafka, migrate=False)
    restored.run("check")
    restored.run("retry", failed)
    restored.drain()

    assert copy.count("status = 1") == copy.count() == 702
    restored.verify(held, topic, duplicates=False)


def test_a_source_is_copied_into_it_before_while_and_after_it_becomes_append_only(new_outbox, db, kafka):
    aggregate = unique("Order")
    topic = kafka.topic(f"outbox.event.{aggregate}")
    insert = "INSERT INTO outbox (aggregatetype, aggregateid, type, payload) VALUES (%s, 'key', 'Made', %s)"
    db.sql(TABLE_SQL)
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.migrate(settings={"database.copy_from": "outbox"})
    db.sql(insert, [aggregate, '{"n": 1}'])
    reader = db.connect()
    reader.execute(f"SELECT FROM {TABLE}")
    migrate = outbox.start(args=("migrate", "--append-only"))
    wait_until(lambda: db.count("NOT granted AND mode = 'AccessExclusiveLock'", table="pg_locks"), "migrate")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(db.connect(autocommit=True).execute, insert, [aggregate, '{"n": 2}'])
        wait_until(lambda: waiting.done() or db.count("NOT granted", table="pg_locks") == 2, "the insert")
        reader.close()
        waiting.result()
    migrate.wait()
    db.sql(insert, [aggregate, '{"n": 3}'])

    outbox.run("check")
    outbox.drain()

    assert numbers(kafka, topic) == [1, 2, 3]
    assert stored(db) >= 1


@pytest.mark.concurrent
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_a_marked_table_becomes_append_only_while_it_is_written_and_worked(new_outbox, db, kafka, delivery):
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.migrate()
    held, failed = hold_a_stream(outbox, db, kafka)
    outbox.settings |= delivery_settings(kafka, delivery)
    with Traffic(db, kafka.topic()):
        outbox.start()
        outbox.start()
        db.wait_processed(100)
        outbox.migrate("append-only")
        wait_until(lambda: db.count("NOT is_aside", table=RECEIPTS), "the instances to go on")
        db.insert(held, "key", {"n": 10**9})
        db.wait_processed(db.count() + 100)
    assert numbers(kafka, held) == []

    outbox.run("retry", failed)

    db.wait_processed()
    outbox.verify(duplicates=delivery == "at-least-once")
    assert db.count("status <> 1") == 0
    outbox.run("check")


def test_workers_learn_of_the_change_though_the_keeper_was_cut_off(new_outbox, db, kafka):
    outbox, topic = new_outbox(db, kafka, migrate=False), kafka.topic()
    outbox.migrate()
    instance = outbox.start()
    db.insert_many(20, topic)
    db.wait_processed()
    instance.freeze()
    db.insert_many(20, topic)
    outbox.migrate("append-only")
    db.sql("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
              WHERE application_name = 'outbox keeper' AND datname = current_database()""")
    db.insert_many(20, topic)
    instance.thaw()

    db.wait_processed()
    outbox.verify(duplicates=False)
    assert db.value(f"SELECT count(*) FROM {TABLE} WHERE status <> 0") == 0


def test_the_roles_of_a_marked_table_go_on_working_and_gain_nothing(new_outbox, db, kafka):
    shop, relay, reader, topic = unique("shop"), unique("relay"), unique("reader"), kafka.topic()
    owner = new_outbox(db, kafka, migrate=False)
    owner.migrate()
    db.sql(f"CREATE ROLE {shop} LOGIN; CREATE ROLE {relay} LOGIN; CREATE ROLE {reader}")
    db.sql(released_grants(TABLE, shop, relay))
    db.sql(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {reader}")

    owner.migrate("append-only")

    with psycopg.connect(db.url_with(user=shop), autocommit=True) as application:
        application.execute(f"INSERT INTO {TABLE} (event_type) VALUES (%s)", [topic])
    rights = """SELECT relname::text FROM pg_class WHERE relnamespace = 'public'::regnamespace
                AND relkind IN ('r', 'p')
                AND has_table_privilege(%s, oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')"""
    assert (db.sql(rights, [shop]), db.sql(rights, [reader])) == ([(TABLE,)], [])
    as_relay = {"database.url": db.url_with(user=relay)}
    assert "may do more" not in owner.run("check", settings=as_relay).stdout
    owner.drain(as_relay)
    assert owner.json("purge", settings=as_relay | AT_ONCE)["purged"] == 1


def test_the_grants_that_check_asks_for_suffice(outbox, db, kafka):
    relay = unique("relay")
    db.sql(f"CREATE ROLE {relay} LOGIN")
    outbox.settings["database.url"] = db.url_with(user=relay)
    db.sql(outbox.run("check", expect=1).stdout.partition("owner, run ")[2].splitlines()[0])
    outbox.run("check")
    _, failed = hold_a_stream(outbox, db, kafka)
    outbox.run("retry", failed)
    outbox.drain()
    outbox.run("status")
    outbox.run("purge", settings=AT_ONCE)
    assert (stored(db), db.count()) == (0, 0)


@pytest.mark.parametrize(
    ("addition", "named"),
    [
        (f"ALTER TABLE {TABLE} ADD tenant text", "column tenant"),
        (f"CREATE VIEW report AS SELECT id FROM {TABLE}", "view report"),
        (f"CREATE TABLE notes (event uuid REFERENCES {TABLE})", "constraint notes_event_fkey"),
        (f"CREATE UNIQUE INDEX once ON {TABLE} (message_key)", "index once"),
        (f"ALTER TABLE {TABLE} ENABLE ROW LEVEL SECURITY", "row-level security"),
        (
            f"CREATE TRIGGER mine BEFORE UPDATE ON {TABLE} FOR EACH ROW "
            "EXECUTE FUNCTION suppress_redundant_updates_trigger()",
            "trigger mine",
        ),
    ],
)
def test_a_table_stays_marked_if_something_of_the_users_would_be_left_behind(db_outbox, db, addition, named):
    db_outbox.run("migrate")
    db.sql(addition)
    assert named in db_outbox.run("migrate", "--append-only", expect=1).stderr
    assert db.value("SELECT to_regclass(%s)", [ASIDE]) is None


def test_a_mapped_table_cannot_be_append_only(db_outbox, db):
    db.sql(PRISMA.create)
    assert (
        "stamp_rows" in db_outbox.run("migrate", "--append-only", settings=PRISMA.settings, expect=2).stderr
    )


@pytest.mark.parametrize("before", ["nothing", "classic", "marked", "released"])
@pytest.mark.parametrize("printed", [False, True], ids=["run", "printed"])
def test_migrate_makes_it_from_any_start_and_remembers(new_outbox, new_release, db, kafka, before, printed):
    outbox, topic = new_outbox(db, kafka, migrate=False), kafka.topic()
    insert = f"""INSERT INTO {TABLE} (id, event_type, topic, payload, headers, status, created_at,
                                      partition_key)
                 VALUES (gen_random_uuid(), 'made', %s, %s, '{{}}', 0, now(), 7)"""
    if before == "classic":
        db.sql(CLASSIC.create)
    elif before != "nothing":
        (outbox if before == "marked" else new_release(db, migrate=False)).run("migrate")
    if before != "nothing":
        db.sql(insert, [topic, '{"n": 1}'])

    for _ in range(2):
        if printed:
            db.sql(outbox.run("migrate", "--append-only", "--print").stdout)
        else:
            outbox.run("migrate", "--append-only")
    outbox.run("migrate")
    with pytest.raises(psycopg.Error, match="print the script with --append-only"):
        db.sql(outbox.run("migrate", "--print").stdout)

    db.sql(insert, [topic, '{"n": 2}'])
    outbox.run("check")
    outbox.drain()
    assert numbers(kafka, topic) == ([2] if before == "nothing" else [1, 2])
    assert stored(db) == 1


def test_its_partitions_can_be_changed(outbox, db, kafka):
    topic = kafka.topic()
    db.insert_many(200, topic)
    outbox.drain()
    db.insert_many(200, topic)
    outbox.run("migrate", "--partitions", 3)
    outbox.drain()
    assert db.count("status = 1") == 400
    outbox.verify(duplicates=False)


@pytest.mark.parametrize(
    "damage",
    [
        f"DROP TABLE {TABLE}_segment_3",
        f"DROP TRIGGER {TABLE}_number ON {TABLE}",
        f"DROP INDEX {TABLE}_aside_id",
    ],
)
def test_damage_is_named_and_mended(outbox, db, damage):
    db.sql(damage)
    assert damage.split()[2] in outbox.run("check", expect=1).stdout
    outbox.run("migrate")
    outbox.run("check")
