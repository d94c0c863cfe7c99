"""Rows are truncated, copied, edited, deleted and locked by hand, while events flow or wait."""

import threading

import psycopg
import pytest

from support import stays, unique, wait_until
from support.database import WAITING
from support.tables import PRISMA
from support.traps import KafkaTrap, Request, delivery_settings, limit_event_size

pytestmark = pytest.mark.kinds("stamped", "unstamped")

MODES = {
    "marking": {},
    "alone and deleting": {"publisher.distributed": False, "retention.processed": "0s"},
    "exactly-once": None,
}
SET_BACK = {
    "truncate": "TRUNCATE outbox_messages RESTART IDENTITY",
    "truncate and setval": "TRUNCATE outbox_messages; SELECT setval('outbox_messages_seq', 1, false)",
    "restart": "ALTER SEQUENCE outbox_messages_seq RESTART",
    "setval": "SELECT setval('outbox_messages_seq', 1, false)",
}
LONG_BACKOFF = {"retry.backoff": "10m", "retry.max_backoff": "10m"}


@pytest.fixture(params=MODES)
def mode(request, kafka):
    return (
        MODES[request.param] if MODES[request.param] is not None else delivery_settings(kafka, request.param)
    )


@pytest.fixture
def in_flight(outbox, kafka, cleanup):
    """in_flight(settings) starts an instance, and returns the trap that keeps its acknowledgements back."""

    def start(settings):
        trap = cleanup.enter_context(KafkaTrap(kafka))
        trap.hold(Request.PRODUCE, "replies")
        outbox.start({**settings, "kafka.brokers": trap.address, "publisher.workers": 1})
        trap.wait()
        return trap

    return start


def numbers(kafka, topic, count):
    """The events' numbers, by their first arrival, once there are so many."""

    def arrived():
        found = list(dict.fromkeys(message.json()["n"] for message in kafka.read(topic)))
        return found if len(found) >= count else None

    return wait_until(arrived, f"{count} events")


def copy_row(db, event, **changes):
    columns = [name for name in db.dicts("SELECT * FROM outbox_messages LIMIT 1")[0] if name != "id"]
    values = ", ".join(changes.get(name, name) for name in columns)
    return db.value(
        f"""INSERT INTO outbox_messages (id, {", ".join(columns)})
            SELECT gen_random_uuid(), {values} FROM outbox_messages WHERE id = %s RETURNING id::text""",
        [event],
    )


@pytest.mark.parametrize("how", ["truncate", "truncate and setval"])
def test_rows_that_take_the_place_of_those_in_flight_are_sent(db, kafka, in_flight, mode, how):
    old, new = kafka.topic(), kafka.topic()
    db.insert_many(20, old, keys=1)
    trap = in_flight(mode)
    with db.connect() as application:
        application.execute(SET_BACK[how])
        db.insert_many(30, new, keys=1, conn=application)
    trap.release()
    assert numbers(kafka, new, 30) == list(range(21, 51))


def test_a_mark_knows_its_row_though_the_triggers_are_off(db, kafka, in_flight):
    old, new = kafka.topic(), kafka.topic()
    db.insert_many(20, old, keys=1)
    trap = in_flight(MODES["alone and deleting"])
    with db.connect() as application:
        application.execute(f"SET session_replication_role = replica; {SET_BACK['truncate']}")
        db.insert_many(30, new, keys=1, conn=application)
    trap.release()
    assert sorted(numbers(kafka, new, 30)) == list(range(21, 51))


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("how", SET_BACK)
def test_events_keep_their_order_after_the_sequence_is_set_back(outbox, db, kafka, how, running):
    old, new = kafka.topic(), kafka.topic()
    db.insert_many(20, old, keys=1)
    instance = outbox.start()
    db.wait_processed()
    wait_until(lambda: not db.count("watermark < 20", table="outbox_messages_partitions"), "the watermarks")
    if not running:
        instance.stop()
    with db.connect() as application:
        application.execute(SET_BACK[how])
        db.insert_many(30, new, keys=1, conn=application)
    if not running:
        outbox.drain()
    assert numbers(kafka, new, 30) == list(range(21, 51))


@pytest.mark.parametrize("change", ["deliver_at = NULL", "deliver_at = now()"])
def test_a_delayed_event_goes_when_its_time_is_taken_away(outbox, db, kafka, change):
    topic = kafka.topic()
    for _ in range(5):
        db.insert(topic, "key", deliver_at="2999-01-01")
    outbox.drain()
    db.sql(f"UPDATE outbox_messages SET {change}")
    outbox.drain()
    assert [message.json()["n"] for message in kafka.read(topic)] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("column", ["message_key", "id"])
def test_waiting_events_go_in_order_under_the_key_or_id_that_they_are_given(outbox, db, kafka, column):
    topic = kafka.topic()
    db.insert_many(40, topic, keys=8 if column == "message_key" else 0)
    outbox.run("pause", "--destination", topic)
    outbox.drain(expect=1)
    db.sql(f"UPDATE outbox_messages SET {column} = {'gen_random_uuid()' if column == 'id' else repr('new')}")
    outbox.run("resume", "--destination", topic)
    outbox.drain()
    assert len(outbox.verify(duplicates=False).messages) == 40


def test_waiting_events_keep_their_order_when_their_topic_is_corrected(outbox, db, kafka):
    topic = kafka.topic()
    db.insert_many(40, kafka.topic(create=False), keys=4)
    outbox.drain(expect=1)
    db.sql("UPDATE outbox_messages SET topic = %s", [topic])
    db.insert_many(40, topic, keys=4)
    outbox.drain()
    assert len(outbox.verify(topic, duplicates=False).messages) == 80


@pytest.mark.parametrize(
    "edit", ["""payload = '{"n": 7}'""", """headers = '{"a": "b"}'""", "message_key = 'other'"], ids=min
)
def test_a_row_that_is_edited_in_flight_goes_again_as_it_now_reads(db, kafka, in_flight, mode, edit):
    topic = kafka.topic()
    db.insert(topic, "key")
    trap = in_flight(mode)
    [(key, payload, headers)] = db.sql(
        f"UPDATE outbox_messages SET {edit} RETURNING message_key, payload, headers"
    )
    trap.release()

    def is_edited(message):
        return (message.key.decode(), message.json()) == (
            key,
            payload,
        ) and headers.items() <= message.headers.items()

    wait_until(lambda: any(map(is_edited, kafka.read(topic))), "the edited event", 30)
    db.wait_processed()


def test_a_change_in_flight_that_is_no_edit_repeats_nothing(outbox, db, kafka, in_flight):
    db.sql("ALTER TABLE outbox_messages ADD note text")
    topic = kafka.topic()
    db.insert(topic, "é", {"n": 1, "é": "\n"}, headers={"a": "b"})
    db.insert(topic, None, None, topic=topic)
    db.insert(topic, "", payload_bytes=b"\0\xff")
    trap = in_flight({})
    db.sql("UPDATE outbox_messages SET note = 'seen', payload = payload, message_key = message_key")
    trap.release()
    db.wait_processed()
    assert len(outbox.verify(duplicates=False).messages) == 3


@pytest.mark.parametrize("state", ["new", "waiting", "delayed", "processed"])
def test_a_copy_of_a_row_with_all_its_columns_is_an_event_of_its_own(outbox, db, kafka, state):
    topic = kafka.topic()
    event = db.insert(topic, "key", deliver_at="2999-01-01" if state == "delayed" else None)
    if state == "waiting":
        outbox.run("pause", "--destination", topic)
    if state != "new":
        outbox.drain(expect=int(state == "waiting"))
    copy = copy_row(db, event, status="0", deliver_at="NULL")
    outbox.run("resume")
    outbox.drain()
    assert [message.id for message in kafka.read(topic)] == ([copy] if state == "delayed" else [event, copy])
    assert db.row(copy)["status"] == 1


def test_a_copy_that_is_made_with_triggers_off_stops_nothing(outbox, db, kafka):
    topic = kafka.topic()
    event = db.insert(topic, "key")
    db.sql("SET session_replication_role = replica")
    copy = copy_row(db, event)
    outbox.start()
    db.wait_processed()
    assert {message.id for message in kafka.read(topic)} == {event, copy}


@pytest.mark.parametrize(
    "removal",
    [
        "DELETE FROM outbox_messages WHERE retry_count > 0",
        "UPDATE outbox_messages SET message_key = 'other', payload = '{}' WHERE retry_count > 0",
        "TRUNCATE outbox_messages",
    ],
    ids=lambda sql: sql.split()[0],
)
def test_a_stream_does_not_back_off_for_a_row_that_is_gone(outbox, db, kafka, removal):
    topic = kafka.topic()
    limit_event_size(kafka, topic, 10_000)
    db.insert(topic, "key", {"pad": "x" * 20_000})
    db.insert(topic, "key")
    outbox.start(LONG_BACKOFF)
    wait_until(lambda: db.count("retry_count > 0"), "the first attempt")
    db.sql(removal)
    db.insert(topic, "key")
    db.wait_processed(timeout=30)


@pytest.mark.parametrize("step", ["lease", "mark"])
def test_the_application_gets_its_rows_while_the_publisher_waits_for_one(outbox, db, kafka, in_flight, step):
    """It takes them in the opposite order to the publisher, and waits for none for as long as a second."""
    topic = kafka.topic()
    first, second = db.insert(topic, "a"), db.insert(topic, "a")
    trap = in_flight({}) if step == "mark" else None
    application = db.connect()
    application.execute("SET lock_timeout = '900ms'")
    application.execute("UPDATE outbox_messages SET error_message = 'x' WHERE id = %s", [second])
    if trap:
        trap.release()
        kafka.wait_for(topic, 2)
    else:
        outbox.start().wait_log("owns 16")
    waits = "datname = current_database() AND wait_event_type = 'Lock'"
    stays(lambda: not db.count(waits, table="pg_stat_activity"), "nobody waits inside PostgreSQL")
    application.execute("UPDATE outbox_messages SET error_message = 'x' WHERE id = %s", [first])
    application.commit()
    db.wait_processed()
    outbox.verify(duplicates=False)


def test_no_update_of_the_applications_fails_while_rows_are_leased_and_marked(outbox, db, kafka):
    topic = kafka.topic()
    outbox.start()
    done = threading.Event()

    def write():
        while not done.wait(0.02):
            db.insert_many(20, topic, keys=5)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        with db.connect() as application:
            while db.count("status = 1") < 1_000:
                latest = "SELECT id FROM outbox_messages ORDER BY outbox_seq DESC LIMIT 40"
                for (event,) in application.execute(latest).fetchall()[::8]:
                    application.execute("UPDATE outbox_messages SET retry_count = 0 WHERE id = %s", [event])
                application.commit()
                done.wait(0.02)
    finally:
        done.set()
        writer.join()
    db.wait_processed()
    outbox.verify(duplicates=False)


def test_writers_do_not_wait_for_each_other_over_corrected_topics(outbox, db, kafka):
    missing = kafka.topic(create=False)
    events = [db.insert(missing, "key") for _ in range(2)]
    outbox.drain(expect=1)
    for event in events:
        application = db.connect()
        application.execute("SET lock_timeout = '900ms'")
        application.execute("UPDATE outbox_messages SET topic = 'other' WHERE id = %s", [event])


def test_writers_do_not_queue_behind_a_recovery(outbox, db, kafka):
    topic = kafka.topic()
    db.insert_many(100, topic, keys=3)
    db.sql("""SELECT setval(c.oid, 1) FROM pg_class c
              WHERE c.relname IN ('outbox_messages_seq', 'outbox_messages_highest')""")
    long_one = db.connect()
    db.insert(topic, "slow", conn=long_one)
    instance = outbox.start()
    application = db.connect(autocommit=True)
    application.execute("SET lock_timeout = '900ms'")

    def writes_and_has_recovered():
        db.insert(topic, "quick", conn=application)
        return "sequence went back" in instance.log

    wait_until(writes_and_has_recovered, "the recovery")
    long_one.commit()
    db.wait_processed()
    outbox.verify(duplicates=False)


@pytest.mark.parametrize(
    "change",
    [
        'ALTER TABLE "OutboxEvent" RENAME TO renamed',
        'CREATE SCHEMA away; ALTER TABLE "OutboxEvent" SET SCHEMA away; SET search_path = away',
        'ALTER TABLE "OutboxEvent" RENAME "aggregateId" TO aggregate',
        'ALTER TABLE "OutboxEvent" RENAME outbox_locked_until TO until',
    ],
)
def test_no_trigger_fails_the_application_after_a_rename(db_outbox, db, change):
    db.sql(PRISMA.create)
    db_outbox.run("migrate", settings=PRISMA.settings)
    table = db.value("""SELECT '"OutboxEvent"'::regclass::oid""")
    db.sql(change)
    name = db.value("SELECT %s::oid::regclass::text", [table])
    key = db.value(
        "SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = %s AND attnum = 3", [table]
    )
    db.sql(f"INSERT INTO {name} VALUES ('1', 'type', 'key', '')")
    for assignment in (f"{key} = 'other'", "processed = true", "processed = false"):
        db.sql(f"UPDATE {name} SET {assignment}")
    assert db.value(f"DELETE FROM {name} RETURNING {key}") == "other"
    db.sql(f"TRUNCATE {name}")


@pytest.mark.parametrize(
    "columns",
    [
        {"outbox_seq": 2**63 - 1},
        {"outbox_seq": 1},
        {"outbox_seq": -5},
        {"outbox_transaction": "outbox-x:y:1"},
        {"locked_by": "someone", "locked_until": "infinity"},
    ],
    ids=str,
)
def test_the_applications_role_can_only_add_events(outbox, db, kafka, columns):
    role, topic = unique("shop"), kafka.topic()
    db.sql(f"CREATE ROLE {role} LOGIN; GRANT INSERT ON outbox_messages TO {role}")
    db.insert(topic, "key")
    with psycopg.connect(db.url_with(user=role), autocommit=True) as application:
        columns = {"event_type": topic, "message_key": "key", "payload": '{"n": 1.5}', **columns}
        application.execute(
            f"INSERT INTO outbox_messages ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})",
            list(columns.values()),
        )
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            application.execute("SELECT outbox_messages_recover()")
    db.insert(topic, "key")
    outbox.drain()
    assert [message.json()["n"] for message in kafka.read(topic)] == [1, 1.5, 2]
    db.insert(topic, "key")
    assert not db.sql(
        """SELECT proname FROM pg_proc WHERE proname LIKE 'outbox%%' AND prosecdef
           AND has_function_privilege(%s, oid, 'EXECUTE')""",
        [role],
    )


def test_numbers_that_a_relay_drew_are_not_drawn_again(outbox, db, kafka):
    topic = kafka.topic()
    for _ in range(20):
        db.insert(topic, "delayed", deliver_at=db.value("SELECT now() + interval '1 s'"))
    with outbox.start():
        db.wait_processed()
    highest = db.value("SELECT max(outbox_seq) FROM outbox_messages")
    db.sql(SET_BACK["setval"])
    assert db.row(db.insert(topic, "key"))["outbox_seq"] > highest


def test_a_relay_that_draws_first_after_the_sequence_is_set_back_disturbs_no_order(outbox, db, kafka):
    """A number that is drawn twice would have the pending rows sorted by created_at."""
    paused, other = kafka.topic(), kafka.topic()
    outbox.run("pause", "--destination", paused)
    for hour in (12, 11, 10):
        db.insert(paused, "key", created_at=f"2026-01-01 {hour}:00")
    delayed = db.insert(other, "key", deliver_at=db.value("SELECT now() + interval '1 day'"))
    outbox.start()
    wait_until(lambda: db.entries("waiting", "delayed") == 4, "the entries")
    with db.connect() as administrator:
        administrator.execute(SET_BACK["restart"])
        db.sql(f"""SET session_replication_role = replica; UPDATE outbox_messages SET deliver_at = NULL;
                   UPDATE {WAITING} SET due_at = now() WHERE state = 'delayed'; RESET ALL""")
        wait_until(
            lambda: db.count("NOT granted AND relation = 'outbox_messages_seq'::regclass", table="pg_locks"),
            "the relay to draw",
        )
    db.wait_processed(1)
    outbox.run("resume")
    assert numbers(kafka, paused, 3) == [1, 2, 3]
    assert db.row(delayed)["outbox_seq"] > 4


def test_no_number_is_drawn_twice_though_the_slower_of_two_writers_noted_its_own_last(outbox, db):
    db.insert_many(20, "orders")
    db.sql("SELECT setval('outbox_messages_highest', 18)")
    db.sql(SET_BACK["setval"])
    assert db.row(db.insert("orders"))["outbox_seq"] > 20


def test_numbers_that_were_skipped_as_after_a_crash_are_not_drawn_later(outbox, db, kafka):
    db.insert(kafka.topic())
    db.sql("SELECT setval('outbox_messages_seq', 33)")
    outbox.drain()
    db.sql("SELECT setval('outbox_messages_seq', 28)")
    assert db.row(db.insert("orders"))["outbox_seq"] > 33
