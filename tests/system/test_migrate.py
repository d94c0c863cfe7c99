def test_a_new_table_takes_the_contracts_insert(db_outbox, db):
    db_outbox.run("migrate")
    db.sql("INSERT INTO outbox_messages (event_type, message_key, payload) VALUES ('a', 'k', '{}')")
    assert db.sql("SELECT status, outbox_seq, headers FROM outbox_messages") == [(0, 1, {})]
    assert "already has" in db_outbox.run("migrate").stderr
