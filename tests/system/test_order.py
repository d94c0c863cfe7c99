"""Order within a stream, whatever the order of commits, and events that wait for their time."""

from datetime import timedelta

import pytest

from support import stays, wait_until
from support.traps import Traffic, wait_progress

pytestmark = [pytest.mark.embedded, pytest.mark.kinds]


def test_a_late_commit_is_not_skipped_and_a_rollback_never_arrives(outbox, db, kafka):
    topic = kafka.topic(partitions=1)
    slow, doomed = db.connect(), db.connect()
    late = db.insert(topic, "slow", conn=slow)
    db.insert(topic, "doomed", conn=doomed)
    instance = outbox.start()
    for passed in (200, 400):
        db.insert_many(200, topic)
        db.wait_processed(passed)
    doomed.rollback()
    # The successor starts from whatever position the first instance stored.
    instance.stop()
    outbox.start()
    db.insert_many(200, topic)
    db.wait_processed(600)
    stays(lambda: db.count() == 600)

    slow.commit()
    following = db.insert(topic, "slow")
    db.wait_processed(602, timeout=25)
    messages = outbox.verify(duplicates=False).messages
    assert [message.id for message in messages[600:]] == [late, following]


@pytest.mark.parametrize("batch_size", [7, 1000])
def test_one_transactions_events_keep_their_insert_order(outbox, db, kafka, batch_size):
    topic = kafka.topic()
    with db.connect() as transaction:
        events = [db.insert(topic, "key", conn=transaction) for _ in range(100)]
    assert db.value("SELECT count(DISTINCT created_at) FROM outbox_messages") == 1
    outbox.drain({"publisher.batch_size": batch_size})
    assert [message.id for message in outbox.verify().messages] == events


def test_both_key_columns_make_one_stream_of_one_key(outbox, db, kafka):
    topic = kafka.topic()
    with db.connect() as transaction:
        for number in list(range(20)) * 5:
            db.insert(topic, str(number), conn=transaction)
            db.insert(topic, partition_key=number, conn=transaction)
    outbox.drain({"publisher.batch_size": 10})
    assert len(outbox.verify().messages) == 200


def test_a_delayed_event_joins_the_end_of_its_stream_when_due(outbox, db, kafka):
    topic = kafka.topic()
    outbox.start()
    first = db.insert(topic, "key", deliver_at=db.value("SELECT now() - interval '1 day'"))
    db.wait_processed(1)
    due = db.value("SELECT now()") + timedelta(seconds=2)
    with db.connect() as transaction:
        distant = db.insert(topic, "key", deliver_at=due + timedelta(days=1), conn=transaction)
        never = db.insert(topic, "key", deliver_at="infinity", conn=transaction)
        delayed = db.insert(topic, "key", deliver_at=due, conn=transaction)
        prompt = db.insert(topic, "key", conn=transaction)
    db.wait_processed(3)

    messages = {message.id: message for message in outbox.verify(duplicates=False).messages}
    assert messages.keys() == {first, prompt, delayed}
    assert messages[delayed].timestamp_ms >= int(due.timestamp() * 1000)
    # Only a machine so slow that the event was due when first read may keep the insert order.
    assert messages[prompt].offset < messages[delayed].offset or db.row(prompt)["processed_at"] > due
    assert db.count("id IN (%s, %s) AND status = 0 AND retry_count = 0", (distant, never)) == 2


@pytest.mark.kinds("stamped", "unstamped")
def test_a_delayed_event_can_be_brought_forward_by_hand(outbox, db, kafka):
    topic = kafka.topic()
    delayed = db.insert(topic, "key", deliver_at=db.value("SELECT now() + interval '1 day'"))
    prompt = db.insert(topic, "key")
    outbox.start()
    db.wait_processed(1)
    db.sql("UPDATE outbox_messages SET deliver_at = NULL WHERE id = %s", (delayed,))
    db.wait_processed(2)
    assert [message.id for message in outbox.verify(ordered=False).messages] == [prompt, delayed]


@pytest.mark.kinds("stamped", "unstamped")
def test_a_row_set_back_to_pending_by_hand_goes_again_under_its_id(outbox, db, kafka):
    topic = kafka.topic(partitions=1)
    event = db.insert(topic, "key")
    db.insert_many(100, topic)
    outbox.start()
    db.wait_processed()
    db.sql("UPDATE outbox_messages SET status = 0 WHERE id = %s", (event,))
    wait_until(lambda: db.row(event)["status"] == 1, "the second delivery", timeout=30)

    delivery = outbox.verify()
    assert (delivery.duplicates, delivery.messages[-1].id) == (1, event)


def test_a_prepared_transaction_is_awaited_through_a_restart(new_postgres, new_outbox, kafka):
    server = new_postgres({"max_prepared_transactions": 1})
    db, topic = server.create_database(), kafka.topic()
    outbox = new_outbox(db, kafka)
    with db.connect(autocommit=True) as conn:
        conn.execute("BEGIN")
        late = db.insert(topic, "key", conn=conn)
        conn.execute("PREPARE TRANSACTION 'late'")
    outbox.start()
    db.insert_many(100, topic)
    db.wait_processed(100)
    server.restart()
    db.insert_many(100, topic)
    db.wait_processed(200)
    forgotten = "watermark > 0 AND NOT gaps @> 1::bigint"
    stays(lambda: not db.count(forgotten, table="outbox_messages_partitions"), "its number to be kept", 2.5)

    db.sql("COMMIT PREPARED 'late'")
    later = db.insert(topic, "key")
    db.wait_processed()
    assert [message.id for message in outbox.verify().messages if message.key == b"key"] == [late, later]


def test_steady_traffic_from_a_distant_database_starves_no_waiting_event(outbox, db, kafka, new_proxy):
    """Each turn of the worker takes so long that new events are always due."""
    topic = kafka.topic()
    link = new_proxy(db.server.port)
    outbox.start({"database.url": db.url_with(link.port), "publisher.workers": 1}).wait_log("owns 16")
    link.delay(0.02)
    with Traffic(db, topic):
        wait_progress(db)
        delayed = db.insert(topic, "key", deliver_at=db.value("SELECT now() + interval '2 s'"))
        wait_until(lambda: db.row(delayed)["status"] == 1, "the delayed event")
