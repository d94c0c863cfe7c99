"""Taking over a classic table from an in-process service, and handing it back."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from support import stays, unique, wait_until
from support.tables import CLASSIC

# What the in-process service runs to lease its next batch.
OLD_LEASE = """UPDATE outbox_messages
    SET locked_by = 'web-1', locked_until = now() AT TIME ZONE 'UTC' + interval '5 min'
    WHERE id IN (SELECT id FROM outbox_messages
                 WHERE status = 0 AND (locked_until IS NULL OR locked_until < now() AT TIME ZONE 'UTC')
                 ORDER BY created_at LIMIT %s FOR UPDATE SKIP LOCKED)
    RETURNING id::text"""


@pytest.fixture
def classic(new_outbox, db, kafka):
    """Not yet migrated, in a database far from UTC."""
    db.sql(f"{CLASSIC.create}; ALTER DATABASE {db.name} SET TimeZone = 'Pacific/Kiritimati'")
    return new_outbox(db, kafka, migrate=False)


@pytest.fixture
def app(classic, db):
    """A connection with the rights that the application had before the migration."""
    role = unique("app")
    db.sql(f"CREATE ROLE {role}; GRANT SELECT, INSERT, UPDATE, DELETE ON outbox_messages TO {role}")
    conn = db.connect(autocommit=True)
    conn.execute(f"SET ROLE {role}")
    return conn


def old_service_sends(app, limit=100):
    leased = [row[0] for row in app.execute(OLD_LEASE, (limit,))]
    app.execute(f"UPDATE outbox_messages SET {CLASSIC.finish} WHERE id::text = ANY (%s)", (leased,))
    return leased


def sent(kafka, topic):
    return [message.id for message in kafka.read(topic)]


def test_the_changeover_and_the_way_back_send_each_event_once(classic, app, db, kafka):
    topic = kafka.topic(partitions=1)
    CLASSIC.write_history(db, topic, age=600)
    failed = CLASSIC.write(db, topic, age=500, conn=app)
    app.execute("UPDATE outbox_messages SET status = 2, retry_count = 3 WHERE id = %s", (failed,))
    oldest_first = [CLASSIC.write(db, topic, age=age, conn=app) for age in range(1, 21)][::-1]

    classic.run("migrate")
    newer = CLASSIC.write(db, topic, conn=app)
    assert set(old_service_sends(app, 5)) == set(oldest_first[:5])
    classic.drain()
    assert sent(kafka, topic) == [*oldest_first[5:], newer]
    assert {message.key for message in kafka.read(topic)} == {b"1"}
    assert db.row(failed)["status"] == 2

    back = CLASSIC.write(db, topic, conn=app)
    assert old_service_sends(app) == [back]
    again = CLASSIC.write(db, topic, conn=app)
    classic.drain()
    assert sent(kafka, topic) == [*oldest_first[5:], newer, again]


def test_a_plain_owner_migrates_under_writers_and_no_event_is_missed(classic, db, kafka, size):
    topic, owner = kafka.topic(), unique("owner")
    db.sql(f"""CREATE ROLE {owner} LOGIN; GRANT CREATE ON SCHEMA public TO {owner};
               ALTER TABLE outbox_messages OWNER TO {owner};
               INSERT INTO outbox_messages SELECT gen_random_uuid(), 'old', '{topic}', '{{}}', '{{}}', 1,
                   now(), now(), 0, NULL, NULL, NULL, i
               FROM generate_series(1, {size(20_000, 1_000_000)}) i""")
    classic.env["OUTBOX_DATABASE_URL"] = db.url_with(user=owner)
    migration = classic.start(args=("migrate",))

    def write(key):
        conn, events = db.connect(), []
        while migration.running or len(events) < 20:
            events.append(CLASSIC.write(db, topic, key, conn=conn))
            conn.execute("SELECT pg_sleep(0.005)")
            conn.commit()
        return events

    with ThreadPoolExecutor() as pool:
        streams = list(pool.map(write, range(4)))
    migration.wait()
    classic.drain()
    messages = kafka.read(topic)
    assert [[m.id for m in messages if int(m.key) == key] for key in range(4)] == streams
    assert len(messages) == sum(map(len, streams))


def test_zoneless_times_are_read_and_written_as_utc(classic, db, kafka):
    topic = kafka.topic()
    event = CLASSIC.write(db, topic)
    db.sql("UPDATE outbox_messages SET created_at = '2024-03-01 12:00:00'")
    classic.run("migrate")
    classic.drain()
    assert datetime.fromisoformat(kafka.read(topic)[0].headers["created_at"]) == datetime(
        2024, 3, 1, 12, tzinfo=UTC
    )
    assert abs(db.row(event)["processed_at"].replace(tzinfo=UTC) - datetime.now(UTC)) < timedelta(minutes=10)


def test_the_old_services_lease_stops_the_stream_until_it_is_settled(classic, app, db, kafka):
    topic = kafka.topic(partitions=1)
    _, second = (CLASSIC.write(db, topic, age=age) for age in (2, 1))
    app.execute(OLD_LEASE, (1,))
    classic.run("migrate")
    classic.start()
    wait_until(lambda: db.count(table="outbox_messages_leases") == 16, "the leases")
    stays(lambda: db.count("status = 1") == 0, "the stream to wait")
    app.execute(f"UPDATE outbox_messages SET {CLASSIC.finish} WHERE locked_by = 'web-1'")
    db.wait_processed()
    assert sent(kafka, topic) == [second]


def test_old_rows_that_the_application_resets_go_out(classic, app, db, kafka):
    topic = kafka.topic()
    events = {CLASSIC.write_history(db, topic, age=60), CLASSIC.write(db, topic)}
    db.sql("UPDATE outbox_messages SET status = 2 WHERE status = 0")
    classic.run("migrate")
    classic.start()
    events.add(CLASSIC.write(db, topic))
    db.wait_processed()
    app.execute("UPDATE outbox_messages SET status = 0 WHERE published_topic IS NULL")
    db.wait_processed(3, timeout=30)
    assert sorted(sent(kafka, topic)) == sorted(events)


def test_run_never_migrates(classic, db):
    refusal = classic.drain(expect=1).stderr
    assert '"public.outbox_messages" has not been migrated' in refusal
    assert "outbox migrate" in refusal
    assert db.count("attname = 'outbox_seq'", table="pg_attribute") == 0
