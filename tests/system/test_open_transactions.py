"""A transaction that has inserted an event and stays open costs the polls nothing, and loses nothing."""

import pytest

from support import Postgres, wait_until
from support.traps import delivery_settings

pytestmark = pytest.mark.kinds("stamped", "append-only")

TRICKLE = 20
ROLLBACKS = """DO $$ BEGIN FOR i IN 1..{count} LOOP
    INSERT INTO outbox_messages (event_type, message_key, payload) VALUES ('{topic}', i % 100, '0');
    BEGIN
        INSERT INTO outbox_messages (event_type, payload) VALUES ('{topic}', '0');
        RAISE division_by_zero;
    EXCEPTION WHEN division_by_zero THEN END;
END LOOP; END $$"""


@pytest.fixture(scope="module")
def postgres():
    with Postgres({"shared_preload_libraries": "pg_stat_statements", "autovacuum": "off"}) as server:
        with server.create_database() as db:
            db.sql("CREATE ROLE relay LOGIN SUPERUSER")
        yield server


def is_sent(db, event):
    return not db.count("id = %s AND status <> 1", [event])


def blocks_of_a_poll(db, topic):
    """The mean of the dearest statement that runs at least once for each event of a trickle."""
    db.sql("SELECT pg_stat_statements_reset()")
    for number in range(TRICKLE):
        event = db.insert(topic, f"trickle-{number}")
        wait_until(lambda event=event: is_sent(db, event), "the event to go")
    return db.value(
        """SELECT max((shared_blks_hit + shared_blks_read) / calls) FROM pg_stat_statements
           WHERE userid = 'relay'::regrole AND calls >= %s""",
        [TRICKLE],
    )


@pytest.mark.parametrize(
    "case",
    [
        "plain",
        "exactly-once",
        "rollbacks",
        "deleting",
        "subtransaction",
        "restart",
        "rollbacks, deleting, subtransaction, restart, exactly-once",
    ],
)
def test_polls_stay_cheap_and_the_late_commit_goes_first(outbox, db, kafka, size, case):
    topic, busy = kafka.topic(), kafka.topic()
    count = size(20_000, 200_000)
    db.sql("CREATE EXTENSION pg_stat_statements")
    outbox.settings |= {"database.url": db.url_with(user="relay"), "publisher.workers": 2}
    if "exactly-once" in case:
        outbox.settings |= delivery_settings(kafka, "exactly-once")
    if "deleting" in case:
        outbox.settings["retention.processed"] = "0s"
    instance = outbox.start()
    blocks_of_a_poll(db, busy)
    small = blocks_of_a_poll(db, busy)

    writer = db.connect()
    if "subtransaction" in case:
        writer.execute("SAVEPOINT inner_work")
    late = db.insert(topic, "late", conn=writer)
    if "subtransaction" in case:
        writer.execute("RELEASE inner_work")
    if "rollbacks" in case:
        db.sql(ROLLBACKS.format(count=count // 2, topic=busy))
    else:
        db.insert_many(count, busy, size=200)
    db.wait_processed(timeout=size(60, 600))
    if "restart" in case:
        instance.stop()
        instance = outbox.start()

    # An instance takes a moment to find that the transaction is a long one. An index gets a level deeper.
    wait_until(lambda: blocks_of_a_poll(db, busy) <= 3 * small + 50, "the polls to be as cheap as before")

    instance.freeze()  # so that it meets the commit and the later events at once
    writer.commit()
    later = [db.insert(topic, "late") for _ in range(3)]
    instance.thaw()
    db.wait_processed()
    assert [message.id for message in kafka.wait_for(topic, 4)] == [late, *later]
    if "deleting" not in case:
        outbox.verify(duplicates=False)
