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
    assert db.count("outbox_lane > 0") == len(behind)
    return behind


def places(db, events):
    query = (
        "SELECT status, outbox_lane, outbox_seq FROM outbox_messages WHERE id::text = ANY (%s) ORDER BY id"
    )
    return db.sql(query, [events])


def sent(kafka, topic):
    return [message.id for message in kafka.read(topic)]


@pytest.mark.parametrize(
    "lane",
    [0, -1, -3, 12345],
    ids=["below the watermark", "among the failed", "among the cancelled", "in a lane without a record"],
)
def test_the_audit_sends_rows_that_were_made_pending_with_triggers_off(outbox, db, kafka, topic, lane):
    events = sent_long_ago(outbox, db, topic, 5)
    for event in reversed(events[1:4]):  # so that the table holds them against their order
        change(db, [event], f"{PENDING_AGAIN}, outbox_lane = {lane}")

    outbox.start().wait_log("found 3 pending events")
    db.wait_processed()
    assert sent(kafka, topic) == events + events[1:4]


def test_the_audit_sends_a_delayed_row_whose_time_was_taken_away_with_triggers_off(outbox, db, kafka, topic):
    freed, kept = (db.insert(topic, key, deliver_at="2999-01-01") for key in "ab")
    outbox.drain()
    assert db.count("outbox_lane = -2") == 2
    before = places(db, [kept])
    change(db, [freed], "deliver_at = NULL")

    outbox.start().wait_log("found 1 pending events")
    db.wait_processed(1)
    assert sent(kafka, topic) == [freed]
    assert places(db, [kept]) == before


def test_the_audit_sends_a_stream_whose_lane_was_deleted(outbox, db, kafka, topic):
    behind = hold_a_stream(outbox, db, topic)
    db.sql("DELETE FROM outbox_messages_lanes")

    outbox.start().wait_log("found 3 pending events")
    db.wait_processed()
    assert sent(kafka, topic) == behind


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
    before = places(db, behind)
    moved = kafka.topic(partitions=1)

    # The trigger holds the first statement that unparks rows, before it has locked any.
    with db.connect(autocommit=True) as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        db.sql("""CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
                      IF position(''rewound AS'' IN current_query()) > 0 THEN
                          PERFORM pg_advisory_xact_lock_shared(1);
                      END IF; RETURN NULL; END';
                  CREATE TRIGGER hold BEFORE UPDATE ON outbox_messages
                  FOR EACH STATEMENT EXECUTE FUNCTION hold()""")
        instance = outbox.start(config=f'routes = ( {{ event_type = "*"; topic = "{moved}"; }} );')
        waiting = "datname = current_database() AND wait_event = 'advisory'"
        wait_until(lambda: db.count(waiting, table="pg_stat_activity"), "the rebuilding to be held")
        assert not db.count("id = %s", [before[0][1]], table="outbox_messages_lanes")

        # The rescue of this row shows that an audit has read the table in that state.
        change(db, [hidden], PENDING_AGAIN)
        assert instance.wait_log(r"found (\d+) pending events")[1] == "1"
        assert places(db, behind) == before

    db.wait_processed(1)
    assert sent(kafka, moved) == [hidden]
    outbox.run("cancel", "--status", "failed")
    db.wait_processed()
    assert sent(kafka, moved) == [hidden, *behind]
