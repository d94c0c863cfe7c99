"""The audit gets through a large table, however often the instance is restarted."""

from support import wait_until

STEP_BLOCKS = 256
STEPS = "SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE position('e.ctid < ' IN query) > 0"


def test_the_audit_goes_on_where_it_was_after_a_restart(new_postgres, new_outbox, kafka):
    db = new_postgres({"shared_preload_libraries": "pg_stat_statements"}).create_database()
    db.sql("CREATE EXTENSION pg_stat_statements")
    outbox = new_outbox(db, kafka)
    outbox.settings["retention.processed"] = "forever"
    topic = kafka.topic()
    db.sql("""INSERT INTO outbox_messages (event_type, payload_bytes, status, processed_at)
              SELECT 'history', repeat('x', 1700)::bytea, 1, now() FROM generate_series(1, 3000)""")
    hidden = db.insert(topic, "last", payload_bytes=b"x" * 1700)
    with outbox.start():
        passed = "watermark >= (SELECT max(outbox_seq) FROM outbox_messages)"
        wait_until(lambda: not db.count(f"NOT {passed}", table="outbox_messages_partitions"), "the positions")
    with db.connect() as conn:
        conn.execute("SET LOCAL session_replication_role = replica")
        conn.execute("UPDATE outbox_messages SET status = 0, processed_at = NULL WHERE id = %s", [hidden])
    steps = (
        db.value("SELECT (ctid::text::point)[0]::int FROM outbox_messages WHERE status = 0") // STEP_BLOCKS
    )
    assert steps >= 5

    for _ in range(steps + 1):
        db.sql("SELECT pg_stat_statements_reset()")
        with outbox.start():
            wait_until(lambda: db.value(STEPS), "one step of the audit")

    assert sum("found 1 pending events" in instance.log for instance in outbox.instances) == 1
    outbox.drain()
    assert [message.id for message in kafka.read(topic)] == [hidden, hidden]
