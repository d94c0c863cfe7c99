"""The program under test beside a later version, on that version's schema."""

import pytest

from support import stays, wait_until
from support.admin import Admin
from support.shapes import migrate_by_script
from support.traps import Traffic, delivery_settings, wait_progress, wait_transactions_ended
from support.versions import next_binary

REFUSAL = "schema version 999"


@pytest.fixture
def later(new_outbox, outbox, db, kafka):
    program = new_outbox(db, kafka, migrate=False, program=next_binary())
    program.settings = outbox.settings
    outbox.settings["publisher.workers"] = 2
    return program


def wait_shared_by(outbox, *names):
    def shared():
        status = outbox.json("status")
        working = sorted(instance["name"] for instance in status["instances"] if instance["partitions"])
        return working == sorted(names) and not status["unowned_partitions"]

    wait_until(shared, f"{names} to share the partitions")


def connections(db):
    return db.sql("""SELECT pid FROM pg_stat_activity
                     WHERE datname = current_database() AND application_name LIKE 'outbox%'""")


def assert_all_arrived(outbox, db, kafka, topic, duplicates):
    db.wait_processed()
    wait_transactions_ended(kafka, topic)
    delivery = outbox.verify(duplicates=duplicates)
    assert len(delivery.messages) - delivery.duplicates == db.count()


@pytest.mark.parametrize(("mode", "way"), [("at-least-once", "command"), ("exactly-once", "script")])
def test_an_upgrade_rolls_under_load_without_a_pause_or_a_duplicate(outbox, later, db, kafka, mode, way):
    """No step waits for a lease: it is longer than the test's patience."""
    outbox.settings |= delivery_settings(kafka, mode) | {"publisher.lease": "5m"}
    topic = kafka.topic()
    first, second = (Admin(outbox, {"publisher.name": name}) for name in ("old-1", "old-2"))
    wait_shared_by(outbox, "old-1", "old-2")
    with Traffic(db, topic):
        wait_progress(db)
        if way == "script":
            migrate_by_script(later, db.url)
        else:
            later.run("migrate")
        assert db.value("SELECT version FROM outbox_messages_schema") == 999
        wait_progress(db)
        assert first.is_ready()
        outbox.run("check")

        later.start({"publisher.name": "new-1"})
        first.instance.stop()
        wait_shared_by(later, "old-2", "new-1")
        wait_progress(db)

        restarted = outbox.start({"publisher.name": "old-3"})
        second.instance.stop()
        wait_shared_by(outbox, "old-3", "new-1")
        wait_progress(db)

        restarted.stop()
        wait_progress(db)
    assert_all_arrived(outbox, db, kafka, topic, duplicates=False)
    for instance in outbox.instances + later.instances:
        assert "error" not in instance.log.lower(), instance.log


@pytest.mark.parametrize("mode", ["at-least-once", "exactly-once"])
def test_both_versions_reconnect_to_the_later_schema(outbox, later, db, kafka, mode):
    outbox.settings |= delivery_settings(kafka, mode)
    topic = kafka.topic()
    old = Admin(outbox, {"publisher.name": "old"})
    with Traffic(db, topic):
        wait_progress(db)
        later.run("migrate")
        new = later.start({"publisher.name": "new"})
        wait_shared_by(outbox, "old", "new")
        for (pid,) in connections(db):
            db.sql("SELECT pg_terminate_backend(%s, 30000)", [pid])
        wait_progress(db)
        new.stop()
        wait_progress(db)
        wait_until(old.is_ready, "the older instance to be ready")
    assert_all_arrived(outbox, db, kafka, topic, duplicates=mode == "at-least-once")


def test_the_older_migrate_leaves_a_later_schema_as_it_is(outbox, later, db):
    later.run("migrate")
    record = "SELECT version, compatible, partitions FROM outbox_messages_schema"
    before = db.sql(record)

    outbox.run("migrate")
    assert REFUSAL in outbox.run("migrate", "--partitions", "3", expect=1).stderr
    with pytest.raises(AssertionError, match=REFUSAL):
        migrate_by_script(outbox, db.url)
    assert db.sql(record) == before


def test_a_schema_that_does_not_name_the_program_is_refused(outbox, later, db, kafka):
    later.run("migrate")
    db.sql("UPDATE outbox_messages_schema SET compatible = compatible + 1")
    event = db.insert(kafka.topic())

    for command in "run", "run --drain", "migrate", "check", "status", "purge", f"cancel {event}":
        result = outbox.run(*command.split(), expect=1)
        assert REFUSAL in result.stdout + result.stderr, command
    assert db.row(event)["status"] == 0
    later.drain()
    assert len(outbox.verify(duplicates=False).messages) == 1


def test_a_running_instance_stops_publishing_on_a_schema_that_does_not_name_it(outbox, later, db, kafka):
    outbox.settings["publisher.lease"] = "2s"
    topic = kafka.topic()
    old = Admin(outbox)
    wait_until(old.is_ready, "the instance to be ready")
    later.run("migrate")
    db.sql("UPDATE outbox_messages_schema SET compatible = version")

    wait_until(lambda: REFUSAL in old.request("/readyz").text, "the instance to refuse the schema")
    old.instance.wait_log(REFUSAL)
    wait_until(lambda: later.json("status")["unowned_partitions"] == 16, "its partitions to be free")
    db.insert_many(100, topic)
    stays(lambda: db.count("status = 0") == 100, "the events wait")
    later.drain()
    assert_all_arrived(outbox, db, kafka, topic, duplicates=False)
