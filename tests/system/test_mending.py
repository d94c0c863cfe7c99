"""`outbox migrate` mends a table that has lost a trigger or an index, or was replaced by a copy."""

import psycopg
import pytest

from support import unique, wait_until
from support.tables import GO

LIKE = "CREATE TABLE fresh (LIKE {0} INCLUDING ALL); INSERT INTO fresh SELECT * FROM {0} ORDER BY random()"
CREATE_AS = "CREATE TABLE fresh AS SELECT * FROM {0} ORDER BY random()"
PARTS = """
    SELECT pg_get_triggerdef(oid) || tgenabled::text FROM pg_trigger
    UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace
    UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index
              WHERE indrelid = 'outbox_messages'::regclass AND indisvalid AND NOT indisprimary
                AND indexrelid::regclass::text <> 'fresh_created_at_outbox_seq_idx'
    UNION ALL SELECT pg_get_serial_sequence('outbox_messages', 'outbox_seq')
    UNION ALL SELECT reloptions::text FROM pg_class WHERE relname = 'outbox_messages'
    ORDER BY 1
"""


def replace(db, copying, table="outbox_messages"):
    db.sql(f"{copying.format(table)}; ALTER TABLE {table} RENAME TO old; ALTER TABLE fresh RENAME TO {table}")


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TRIGGER outbox_messages_refile ON outbox_messages",
        "DROP FUNCTION outbox_messages_refile CASCADE",
        "ALTER TABLE outbox_messages DISABLE TRIGGER USER",
        "ALTER TABLE outbox_messages ENABLE REPLICA TRIGGER outbox_messages_refile",
        "DROP INDEX outbox_messages_order, outbox_messages_created",
        "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'outbox_messages_order'::regclass",
        "ALTER TABLE outbox_messages ALTER outbox_seq DROP IDENTITY",
    ],
)
def test_damage_is_mended_and_what_was_set_back_meanwhile_is_sent(outbox, db, kafka, damage):
    topic = kafka.topic()
    sent, cancelled = db.insert(topic, "a"), db.insert(topic, "b")
    outbox.run("cancel", cancelled)
    outbox.drain()
    whole = db.sql(PARTS)
    db.sql(damage)
    db.sql("UPDATE outbox_messages SET status = 0")
    outbox.run("migrate")
    assert db.sql(PARTS) == whole
    assert db.entries("cancelled") == 0  # or only the audit would find that row
    outbox.run("check")
    outbox.drain()
    assert sorted(message.id for message in kafka.read(topic)) == sorted([sent, sent, cancelled])


def test_an_index_is_rebuilt_without_a_lock_that_writers_wait_for(db_outbox, db):
    db_outbox.run("migrate")
    db.sql("DROP INDEX outbox_messages_order")
    with db.connect() as reader:
        reader.execute("SELECT FROM outbox_messages")
        assert "mending: index outbox_messages_order" in db_outbox.run("migrate").stderr
    assert "mending" not in db_outbox.run("migrate").stderr


@pytest.mark.parametrize("dropped", [False, True], ids=["original kept", "original dropped"])
@pytest.mark.parametrize("written", [False, True], ids=["at once", "after more inserts"])
@pytest.mark.parametrize("copying", [LIKE, CREATE_AS], ids=["like", "create as"])
def test_a_copy_in_the_tables_place_is_taken_over_in_order(outbox, db, kafka, copying, written, dropped):
    topic = kafka.topic()
    db.insert_many(50, topic, keys=3)
    outbox.drain()
    db.sql("DELETE FROM outbox_messages")
    topic = kafka.topic()
    db.insert_many(50, topic, keys=3)
    whole = db.sql(PARTS)
    replace(db, copying)
    if dropped:
        db.sql("DROP TABLE old")
    if written:
        db.insert_many(20, topic, keys=3)
    with pytest.raises(psycopg.Error, match="replaced by a copy"):
        db.sql(outbox.run("migrate", "--print").stdout)

    outbox.run("migrate")
    assert db.sql(PARTS) == whole
    db.insert_many(20, topic, keys=3)
    outbox.run("check")
    outbox.drain()
    assert len(outbox.verify(topic, duplicates=False).messages) == 70 + 20 * written


def test_a_running_instance_goes_on_with_the_copy_and_a_held_stream_stays_held(outbox, db, kafka):
    topic, relay = kafka.topic(), unique("relay")
    failed = db.insert(topic, "held", headers="[1]")
    behind = db.insert(topic, "held")
    db.sql(f"""CREATE ROLE {relay} LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO {relay};
               GRANT SELECT, USAGE ON outbox_messages_seq TO {relay}""")
    outbox.start({"retry.max_attempts": 1}, env={"OUTBOX_DATABASE_URL": db.url_with(user=relay)})
    wait_until(
        lambda: db.row(failed)["status"] == 2 and db.entries(where="id = %s", params=[behind]), "the hold"
    )
    replace(db, f"{LIKE}; GRANT ALL ON fresh TO {relay}")
    last = db.insert(topic, "held")
    db.insert(topic, "free")
    outbox.run("migrate")
    db.wait_processed(1)
    assert db.count("status = 0") == 2

    db.sql("UPDATE outbox_messages SET headers = '{}' WHERE id = %s", (failed,))
    outbox.run("retry", failed)
    db.wait_processed()
    assert [message.id for message in kafka.read(topic) if message.key == b"held"] == [failed, behind, last]


@pytest.mark.parametrize(
    "copying",
    [LIKE, CREATE_AS, "CREATE TABLE fresh AS SELECT id, topic, key, payload, status FROM {0}"],
    ids=["like", "create as", "without our columns"],
)
def test_a_mapped_tables_copy_is_taken_over_once_it_has_its_key(db_outbox, db, kafka, copying):
    topic = kafka.topic()
    db.sql(GO.create)
    db_outbox.settings |= GO.settings | {"kafka.brokers": kafka.brokers}
    db_outbox.run("migrate")
    GO.write_history(db, topic)
    pending = [GO.write(db, topic) for _ in range(10)]
    replace(db, copying, "outbox")
    if copying != LIKE:
        assert "cannot be the id" in db_outbox.run("migrate", expect=2).stderr
        db.sql("ALTER TABLE outbox ADD PRIMARY KEY (id), ALTER id SET DEFAULT nextval('outbox_id_seq')")
    db_outbox.run("migrate")
    pending.append(GO.write(db, topic))
    db_outbox.drain()
    assert [message.id for message in kafka.read(topic)] == pending


def test_no_empty_table_is_made_in_the_place_of_one_that_was_renamed(db_outbox, db):
    db_outbox.run("migrate")
    db.sql("ALTER TABLE outbox_messages RENAME TO old")
    assert "was renamed to old" in db_outbox.run("migrate", expect=1).stderr
