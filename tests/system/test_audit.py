"""The audit finds pending rows that no scan would, and moves no other."""

import pytest

from support import wait_until

pytestmark = pytest.mark.embedded

SMALL_EVENTS = {"publisher.max_event_size": "10kB", "retry.max_attempts": 1}
TOO_LARGE = b"x" * 20_000
PENDING_AGAIN = "status = 0, processed_at = NULL"


@pytest.fixture
def topic(outbox, kafka):
    """Also gives `outbox` one partition, and a size at which events fail at once."""
    outbox.settings |= SMALL_EVENTS
    outbox.run("migrate", "--partitions", "1")
    return kafka.topic(partitions=1)


def without_triggers(db, statement, params=None):
    with db.connect() as conn:
        conn.execute("SET LOCAL session_replication_role = replica")
        conn.execute(statement, params)


def change(db, events, assignments):
    without_triggers(db, f"UPDATE outbox_messages SET {assignments} WHERE id::text = ANY (%s)", [events])


def sent_long_ago(outbox, db, topic, count):
    """Processed events that lie below the watermark."""
    events = [db.insert(topic, "old") for _ in range(count)]
    with outbox.start():
        db.wait_processed()
        passed = "watermark >= (SELECT max(outbox_seq) FROM outbox_messages)"
        wait_until(lambda: db.count(passed, table="outbox_messages_partitions"), "the watermark to rise")
    return events


def hold_a_stream(outbox, db, topic):
    """Returns the events that wait behind a failed one."""
    db.insert(topic, "held", payload_bytes=TOO_LARGE)
    behind = [db.insert(topic, "held") for _ in range(3)]
    outbox.drain(expect=1)
    assert db.entries() == len(behind)
    return behind


def places(db, events):
    query = """SELECT status, outbox_seq, (SELECT count(*) FROM outbox_messages_lanes WHERE seq = outbox_seq)
               FROM outbox_messages WHERE id::text = ANY (%s) ORDER BY id"""
    return db.sql(query, [events])


def sent(kafka, topic):
    return [message.id for message in kafka.read(topic)]


@pytest.mark.parametrize("status", [1, 2, 3], ids=["processed", "failed", "cancelled"])
def test_the_audit_sends_rows_that_were_made_pending_with_triggers_off(outbox, db, kafka, topic, status):
    events = sent_long_ago(outbox, db, topic, 5)
    db.sql("UPDATE outbox_messages SET status = %s WHERE id::text = ANY (%s)", [status, events[1:4]])
    outbox.drain(expect=int(status == 2))
    for event in reversed(events[1:4]):  # so that the table holds them against their order
        change(db, [event], PENDING_AGAIN)

    outbox.start().wait_log("found 3 pending events")
    db.wait_processed()
    assert sent(kafka, topic) == events + events[1:4]


def test_the_audit_sends_a_delayed_row_whose_time_was_taken_away_with_triggers_off(outbox, db, kafka, topic):
    freed, kept = (db.insert(topic, key, deliver_at="2999-01-01") for key in "ab")
    outbox.drain()
    assert db.entries("delayed") == 2
    before = places(db, [kept])
    change(db, [freed], "deliver_at = NULL")

    outbox.start().wait_log("found 1 pending events")
    db.wait_processed(1)
    assert sent(kafka, topic) == [freed]
    assert places(db, [kept]) == before


def test_the_audit_sends_a_stream_whose_entries_were_deleted(outbox, db, kafka, topic):
    behind = hold_a_stream(outbox, db, topic)
    db.sql("DELETE FROM outbox_messages_lanes")

    outbox.start().wait_log("found 3 pending events")
    db.wait_processed()
    assert sent(kafka, topic) == behind


@pytest.mark.parametrize(
    "action",
    [f"UPDATE outbox_messages SET {PENDING_AGAIN}, payload_bytes = NULL", "DELETE FROM outbox_messages"],
    ids=["retried", "deleted"],
)
def test_the_audit_frees_a_stream_whose_failure_ended_with_triggers_off(outbox, db, kafka, topic, action):
    behind = hold_a_stream(outbox, db, topic)
    failed = db.value("SELECT id::text FROM outbox_messages WHERE status = 2")
    without_triggers(db, f"{action} WHERE status = 2")

    outbox.start()
    db.wait_processed()
    assert sent(kafka, topic) == [failed] * action.startswith("UPDATE") + behind


def test_the_audit_leaves_a_held_stream_alone(outbox, db, kafka, topic):
    [hidden] = sent_long_ago(outbox, db, topic, 1)
    behind = hold_a_stream(outbox, db, topic)
    before = places(db, behind)
    change(db, [hidden], PENDING_AGAIN)

    outbox.start().wait_log("found 1 pending events")
    db.wait_processed(1)
    assert places(db, behind) == before
    assert sent(kafka, topic) == [hidden, hidden]


def test_the_audit_leaves_a_held_stream_alone_while_its_lane_is_rebuilt(outbox, db, kafka, topic):
    [hidden] = sent_long_ago(outbox, db, topic, 1)
    behind = hold_a_stream(outbox, db, topic)
    numbers = [place[:2] for place in places(db, behind)]
    moved = kafka.topic(partitions=1)

    # The trigger holds the rebuilding once the stream's entries are gone, before its events are read again.
    with db.connect(autocommit=True) as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        db.sql("""CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql STABLE AS 'BEGIN
                      IF position(''rewound AS'' IN current_query()) > 0
                         AND NOT EXISTS (SELECT FROM public.outbox_messages_lanes WHERE state = ''waiting'')
                      THEN
                          PERFORM pg_advisory_xact_lock_shared(1);
                      END IF; RETURN NULL; END';
                  CREATE TRIGGER hold BEFORE UPDATE ON outbox_messages_partitions
                  FOR EACH STATEMENT EXECUTE FUNCTION hold()""")
        instance = outbox.start(config=f'routes = ( {{ event_type = "*"; topic = "{moved}"; }} );')
        waiting = "datname = current_database() AND wait_event = 'advisory'"
        wait_until(lambda: db.count(waiting, table="pg_stat_activity"), "the rebuilding to be held")
        assert db.entries() == 0

        # The rescue of this row shows that an audit has read the table in that state.
        change(db, [hidden], PENDING_AGAIN)
        assert instance.wait_log(r"found (\d+) pending events")[1] == "1"
        assert [place[:2] for place in places(db, behind)] == numbers

    db.wait_processed(1)
    assert sent(kafka, moved) == [hidden]
    outbox.run("cancel", "--status", "failed")
    db.wait_processed()
    assert sent(kafka, moved) == [hidden, *behind]
