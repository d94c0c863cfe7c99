"""Finished rows go after the retention period, and no others."""

import pytest

from support import stays, wait_until

PENDING, PROCESSED, FAILED, CANCELLED = range(4)


def add_rows(db, count, name, status, created, processed):
    """Adds rows that were created and finished the given number of days ago."""
    db.sql(
        """INSERT INTO outbox_messages (event_type, status, created_at, processed_at, deliver_at)
           SELECT %s, %s, now() - %s * interval '1 day', now() - %s::int * interval '1 day', 'infinity'
           FROM generate_series(1, %s)""",
        (name, status, created, processed, count),
    )


def names(db):
    return {name for (name,) in db.sql("SELECT DISTINCT event_type FROM outbox_messages")}


@pytest.fixture
def kept(db, db_outbox):
    """Adds rows of every kind, and returns the names of those that a week's retention keeps."""
    db_outbox.run("migrate")
    add_rows(db, 1234, "old processed", PROCESSED, 40, 8)
    add_rows(db, 3, "old cancelled", CANCELLED, 40, 8)
    add_rows(db, 3, "lately processed", PROCESSED, 40, 6)
    add_rows(db, 3, "lately cancelled", CANCELLED, 40, 6)
    add_rows(db, 3, "old pending", PENDING, 40, None)
    add_rows(db, 3, "old reset", PENDING, 40, 39)
    add_rows(db, 3, "old failed", FAILED, 40, 39)
    return names(db) - {"old processed", "old cancelled"}


def test_purge_removes_only_finished_rows_past_retention(db_outbox, db, kept):
    assert "1237" in db_outbox.run("purge").stdout.replace(",", "")
    assert names(db) == kept
    db_outbox.run("purge", settings={"retention.processed": "1d"})
    assert names(db) == {"old pending", "old reset", "old failed"}


def test_a_dry_run_counts_and_forever_keeps(db_outbox, db, kept):
    before = db.count()
    assert "1237" in db_outbox.run("purge", "--dry-run").stdout.replace(",", "")
    db_outbox.run("purge", settings={"retention.processed": "forever"})
    assert db.count() == before


def test_purge_deletes_a_few_megabytes_in_each_transaction(db_outbox, db, kept):
    add_rows(db, 10_000, "old processed".ljust(500), PROCESSED, 40, 8)
    db.sql("""CREATE TABLE deletes (transaction bigint, count bigint);
              CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
                  'BEGIN INSERT INTO public.deletes SELECT txid_current(), count(*) FROM gone;
                   RETURN NULL; END';
              CREATE TRIGGER note AFTER DELETE ON outbox_messages REFERENCING OLD TABLE AS gone
                  EXECUTE FUNCTION note()""")
    db_outbox.run("purge")
    assert names(db) == kept
    assert max(db.sql("SELECT sum(count) FROM deletes GROUP BY transaction"))[0] * 500 <= 3_000_000


@pytest.mark.embedded
def test_a_running_instance_purges_again_and_again(db, kafka, new_outbox, kept):
    new_outbox(db, kafka).start({"retention.interval": "1s"})
    wait_until(lambda: names(db) == kept, "the first purge")
    db.sql("UPDATE outbox_messages SET processed_at = now() - interval '8 days' WHERE status = 1")
    kept.remove("lately processed")
    wait_until(lambda: names(db) == kept, "a later purge")
    stays(lambda: names(db) == kept)


@pytest.mark.embedded
@pytest.mark.parametrize("distributed", [True, False])
def test_a_retention_of_zero_deletes_on_acknowledgement(outbox, db, kafka, distributed):
    topic = kafka.topic()
    db.insert_many(3000, topic, keys=30)
    db.insert("no such topic")
    settings = {"retention.processed": "0s", "publisher.distributed": distributed, "retry.max_attempts": 1}
    outbox.drain(settings, expect=1)

    assert db.sql("SELECT event_type, status FROM outbox_messages") == [("no such topic", FAILED)]
    streams = {}
    for message in kafka.read(topic):
        streams.setdefault(message.key, []).append(message.json()["n"])
    assert streams == {f"key-{key}".encode(): list(range(key + 1, 3001, 30)) for key in range(30)}
