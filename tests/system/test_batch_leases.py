"""Leases that are kept beside the table, and the view that shows every kind of table alike."""

import pytest

from support import unique, wait_until
from support.database import TABLE
from support.tables import PRISMA
from support.traps import Gate, KafkaTrap, Request, delivery_settings, wait_transactions_ended
from support.versions import released_grants

VIEW = f"{TABLE}_events"
UNSTAMPED = {"publisher.stamp_rows": False}


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
@pytest.mark.parametrize(("stamps", "writes"), [(True, 2), (False, 1)])
def test_without_stamps_a_row_is_written_once(outbox, db, kafka, delivery, stamps, writes):
    db.sql(f"""CREATE TABLE writes (id uuid);
               CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
               AS 'BEGIN INSERT INTO writes VALUES (NEW.id); RETURN NULL; END';
               CREATE TRIGGER note AFTER UPDATE ON {TABLE} FOR EACH ROW EXECUTE FUNCTION note()""")
    db.insert_many(300, kafka.topic())

    outbox.drain(
        delivery_settings(kafka, delivery) | {"publisher.stamp_rows": stamps, "publisher.lease": "10m"}
    )

    assert db.value("SELECT min(n) FROM (SELECT count(*) AS n FROM writes GROUP BY id) w") == writes
    assert db.count("status = 1") == 300


@pytest.mark.kinds
def test_an_event_in_flight_shows_its_lease_and_cannot_be_cancelled(outbox, db, kafka, cleanup, table_kind):
    event = db.insert(kafka.topic(), "key")
    trap = cleanup.enter_context(KafkaTrap(kafka))
    trap.hold(Request.PRODUCE, "replies")
    outbox.start({"kafka.brokers": trap.address, "publisher.name": "sender"})
    trap.wait()

    assert db.count("locked_by LIKE 'sender%%' AND locked_until > now() AND status = 0", table=VIEW) == 1
    assert (db.value(f"SELECT locked_by FROM {TABLE}") is not None) == (table_kind == "stamped")
    assert [skip["why"] for skip in outbox.json("cancel", event, expect=None)["skips"]] == ["in_flight"]

    trap.release()
    wait_until(lambda: db.count("status = 1 AND locked_by IS NULL AND locked_until IS NULL", table=VIEW))


@pytest.mark.kinds("unstamped", "append-only")
def test_a_cancel_waits_for_a_lease_that_is_being_written(outbox, db, kafka, cleanup):
    topic = kafka.topic()
    db.insert(topic)
    outbox.drain()
    event = db.insert(topic, "key")
    trap = cleanup.enter_context(KafkaTrap(kafka))
    trap.hold(Request.PRODUCE, "replies")
    gate = Gate(db, "lease")
    outbox.start({"kafka.brokers": trap.address})
    gate.wait()

    cancel = outbox.start(args=("cancel", event, "--json"))
    waiting = "NOT granted AND mode = 'ExclusiveLock'"
    wait_until(lambda: not cancel.running or db.count(waiting, table="pg_locks"), "the cancel")
    gate.open()
    cancel.wait(expect=None)

    assert "in_flight" in cancel.stdout
    trap.release()
    db.wait_processed(2)


@pytest.mark.parametrize("stamps", [(True, False), (False, True)], ids=["to unstamped", "to stamped"])
def test_exactly_once_holds_between_instances_that_lease_differently(outbox, db, kafka, stamps):
    topic = kafka.topic()
    outbox.settings |= delivery_settings(kafka, "exactly-once") | {"publisher.lease": "2s"}
    db.insert_many(100, topic)
    gate = Gate(db, "mark")
    first = outbox.start({"publisher.stamp_rows": stamps[0]})
    gate.wait()
    first.kill()
    gate.terminate()
    gate.open()

    outbox.drain({"publisher.stamp_rows": stamps[1]})

    wait_transactions_ended(kafka, topic)
    outbox.verify(duplicates=False)
    assert db.count("status = 1") == 100


def test_a_role_of_the_release_is_told_the_grant_once_batches_are_leased(outbox, db, kafka):
    shop, relay = unique("shop"), unique("relay")
    db.sql(f"CREATE ROLE {shop}; CREATE ROLE {relay} LOGIN; {released_grants(TABLE, shop, relay)}")
    as_relay = {"database.url": db.url_with(user=relay)}
    grant = f"GRANT SELECT, INSERT, DELETE ON public.{TABLE}_batches TO {relay};"
    outbox.run("check", settings=as_relay)
    assert grant in outbox.run("check", settings=as_relay | UNSTAMPED, expect=1).stdout

    db.insert(kafka.topic())
    outbox.drain(UNSTAMPED)
    assert grant in outbox.run("check", settings=as_relay, expect=1).stdout

    db.sql(grant)
    outbox.run("check", settings=as_relay | UNSTAMPED)


def test_a_mapped_table_needs_no_stamps_and_has_the_view_too(new_outbox, db, kafka):
    topic = kafka.topic()
    db.sql(PRISMA.create)
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings = PRISMA.settings | UNSTAMPED | {"kafka.default_topic": topic}
    outbox.run("migrate")
    db.sql("""INSERT INTO "OutboxEvent" VALUES ('1', 'type', 'key', '{}')""")

    outbox.drain()

    view = 'SELECT id, status, published_topic FROM "OutboxEvent_events"'
    assert db.sql(view) == [("1", 1, topic)]
    assert len(kafka.read(topic)) == 1


def test_the_view_keeps_nobody_from_changing_the_table_and_shows_no_more_than_it(outbox, db):
    reader = unique("reader")
    db.sql(f"CREATE ROLE {reader}; GRANT SELECT ON {VIEW} TO {reader}")
    with pytest.raises(Exception, match="permission denied"):
        db.connect().execute(f"SET ROLE {reader}; SELECT FROM {VIEW}")
    db.close()
    db.sql(f"ALTER TABLE {TABLE} ALTER error_message TYPE text")
    assert db.count(table=VIEW) == 0
    db.sql(f"DROP TABLE {TABLE}")


def test_a_table_that_has_the_views_name_is_left_alone(db_outbox, db):
    db.sql(f"CREATE TABLE {VIEW} AS SELECT 1 AS mine")
    db_outbox.run("migrate")
    assert db.sql(f"SELECT * FROM {VIEW}") == [(1,)]


def test_a_lease_that_lands_late_hides_no_later_transaction(outbox, db, kafka):
    topic = kafka.topic()
    outbox.settings |= delivery_settings(kafka, "exactly-once") | UNSTAMPED | {"publisher.lease": "2s"}
    db.insert_many(100, topic)
    gate = Gate(db, "mark")
    first = outbox.start()
    gate.wait()
    first.kill()
    gate.terminate()
    gate.open()
    db.sql(f"""INSERT INTO {TABLE}_batches (bucket, writer, turn, events, locked_until, transaction)
               SELECT bucket, writer, 0, events, locked_until, 'given-up-' || transaction
               FROM {TABLE}_batches""")

    outbox.drain()

    wait_transactions_ended(kafka, topic)
    outbox.verify(duplicates=False)
