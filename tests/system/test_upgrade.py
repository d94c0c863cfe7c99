"""What the release stored, the program under test migrates and finishes."""

import re
from types import SimpleNamespace

import pytest

from support import unique, wait_until
from support.admin import Admin
from support.shapes import SHAPES, Application, migrate_by_script, topic_name
from support.traps import KafkaTrap, Request, Traffic, delivery_settings, wait_progress
from support.versions import migrations, release_source, released_grants

MODES = ["at-least-once", "exactly-once"]
SETTINGS = {
    "publisher.workers": 1,
    "publisher.lease": "2s",
    "publisher.max_event_size": "10kB",
    "retry.backoff": "1h",
    "retry.max_backoff": "1h",
}
TOO_LARGE = 20_000
# Each shape is migrated both ways and in both modes; the other pairings run with --long.
CASES = [
    pytest.param(shape, mode, way, marks=[pytest.mark.long] * ((i + j + k) % 2))
    for i, shape in enumerate(SHAPES)
    for j, mode in enumerate(MODES)
    for k, way in enumerate(["command", "script"])
]


@pytest.fixture
def both(new_outbox, new_release, db, kafka):
    """Makes the release and the program under test, with one set of settings, on a table of that shape."""

    def create(shape, settings):
        programs = new_release(db, kafka, migrate=False), new_outbox(db, kafka, migrate=False)
        for program in programs:
            program.settings |= {**shape.settings, **settings}
        return programs

    return create


def leave_finished_and_waiting_events(release, app, kafka, topic):
    """Returns the numbers of the events in each state."""
    events = SimpleNamespace(paused_topic=kafka.topic(topic_name()), missing_topic=topic_name())
    app.write(topic, [1, 2, 3, 4, 5] * 2)
    events.failed = app.write(topic, [1, 2], size=TOO_LARGE)
    events.held = app.write(topic, [1, 2] * 2)
    release.drain({"retry.max_attempts": 1}, expect=1)

    events.cancelled = app.write(topic, [3])
    release.run("cancel", *app.ids(events.cancelled), "--reason", "by mistake")
    release.run("pause", "--destination", events.paused_topic, "--reason", "moving")
    events.backing_off = app.write(topic, [4], size=TOO_LARGE) + app.write(topic, [4, 4])
    events.delayed = app.write(topic, [6, 7], due="2999-01-01")
    events.paused = app.write(events.paused_topic, [1, 2] * 2)
    events.without_topic = app.write(events.missing_topic, [1, 2] * 2)
    return events


def kill_two_instances_in_mid_send(release, app, kafka, cleanup, topic, mode):
    """Of what they leave leased, Kafka has the first set of events, and will never have the second."""
    step = Request.END_TXN if mode == "exactly-once" else Request.PRODUCE
    traps = {side: cleanup.enter_context(KafkaTrap(kafka)) for side in ("replies", "requests")}
    instances = [
        release.start({"kafka.brokers": trap.address, "publisher.name": side}) for side, trap in traps.items()
    ]

    def shares():
        return [len(instance["partitions"]) for instance in release.json("status")["instances"]]

    wait_until(lambda: shares() == [2, 2], "both instances to have partitions")
    wait_until(lambda: not app.pending("outbox_lane = 0"), "the waiting events to be parked")
    for side, trap in traps.items():
        trap.hold(step, side)
    app.write(topic, list(range(100, 130)) * 2)
    for trap in traps.values():
        trap.wait()
    for instance in instances:
        instance.kill()

    locked_by = "outbox_locked_by" if app.shape is SHAPES["mapped"] else "locked_by"
    arrived, dropped = (app.pending(f"{locked_by} = '{side}@outbox'") for side in traps)
    if mode == "exactly-once":
        stamps = app.select("split_part(outbox_transaction, ':', 1)", "outbox_transaction IS NOT NULL")
        arrived, dropped = arrived & set(stamps), dropped & set(stamps)
        for transactional_id in {stamps[number] for number in dropped}:
            kafka.producer(transactional_id=transactional_id).init_transactions(60)  # aborts it

    def on_kafka():
        return {message.json()["n"] for message in kafka.read(topic)}

    wait_until(lambda: arrived & on_kafka(), "unmarked events on Kafka")
    assert dropped
    assert not dropped & on_kafka()
    return arrived, dropped


@pytest.mark.parametrize(("shape", "mode", "way"), CASES)
def test_events_in_every_state_are_finished_after_an_upgrade(both, db, kafka, cleanup, shape, mode, way):
    shape = SHAPES[shape]
    release, outbox = both(shape, SETTINGS | delivery_settings(kafka, mode))
    db.sql(shape.create)
    release.run("migrate", "--partitions", "4")
    app, topic = Application(shape, db, kafka), kafka.topic(topic_name())
    events = leave_finished_and_waiting_events(release, app, kafka, topic)
    arrived, _ = kill_two_instances_in_mid_send(release, app, kafka, cleanup, topic, mode)
    app.write(topic, [5, *range(100, 130)])
    assert app.select("1", "outbox_lane = -2").keys() == set(events.delayed)
    status = release.json("status")
    assert (status["failed"], status["held"], status["retrying_streams"]) == (2, 4, 1)
    listed = release.json("list", "--limit", 1000)["events"]
    changes = db.dicts(f"SELECT * FROM {shape.table}_changes ORDER BY number")

    assert "outbox migrate" in outbox.drain(expect=1).stderr
    if way == "script":
        migrate_by_script(outbox, db.url, "--partitions", "4")
    else:
        outbox.run("migrate")
    now_listed = outbox.json("list", "--limit", 1000)["events"]
    assert [{name: event[name] for name in listed[0]} for event in now_listed] == listed
    assert db.dicts(f"SELECT {', '.join(changes[0])} FROM {shape.table}_changes ORDER BY number") == changes

    # What had to wait goes on waiting, and newer events of its streams wait behind it.
    waiting = {*events.held, *events.backing_off, *events.delayed, *events.paused, *events.without_topic}
    waiting |= {*app.write(topic, [1, 2, 4]), *app.write(events.paused_topic, [1])}
    waiting |= {*app.write(events.missing_topic, [1])}
    app.write(topic, [3, 5, *range(100, 130)])
    may_repeat = arrived if mode == "at-least-once" else ()
    with outbox.start():
        wait_until(lambda: app.pending() <= waiting, "the free events to go")
    app.check(unsent={*waiting, *events.failed, *events.cancelled}, may_repeat=may_repeat)

    retried, given_up = app.ids(events.failed)
    outbox.run("retry", retried)
    outbox.run("cancel", given_up)
    outbox.run("resume")
    kafka.topic(events.missing_topic)
    db.sql(f"UPDATE {shape.table} SET deliver_at = now() WHERE deliver_at IS NOT NULL")  # time passes
    db.sql(f"UPDATE {shape.table}_lanes SET due_at = now() WHERE state = 'waiting' AND due_at > now()")
    outbox.drain({"publisher.max_event_size": "1MB"})
    assert not app.pending()
    app.check(unsent={events.failed[1], *events.cancelled}, may_repeat=may_repeat)
    outbox.run("check")


@pytest.mark.parametrize("way", ["command", "script"])
def test_the_inbox_remembers_after_an_upgrade(new_outbox, new_release, db, way):
    release, outbox = new_release(db, migrate=False), new_outbox(db, migrate=False)
    release.run("migrate", "--inbox")

    def accept(event, content):
        return db.value("SELECT inbox_accept('billing', '/shop', %s, %s::text)", [event, content])

    assert [accept("1", "a"), accept("1", "b")] == ["new", "conflict"]
    db.sql("SELECT inbox_record('/shop', 'Made', 'c-1', 'a note')")
    listed = release.json("list", "--inbox")["messages"]
    assert len(listed) == 3

    if way == "script":
        migrate_by_script(outbox, db.url, "--inbox")
    else:
        outbox.run("migrate", "--inbox")
    now_listed = outbox.json("list", "--inbox")["messages"]
    assert [{name: message[name] for name in listed[0]} for message in now_listed] == listed
    assert [accept("1", "a"), accept("1", "c"), accept("2", "a")] == ["duplicate", "conflict", "new"]
    assert db.value("SELECT inbox_purge('0 s')") == 5


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("granted", ["before the upgrade", "on a new install"])
def test_the_grants_of_the_release_suffice(both, db, kafka, shape, granted):
    shape = SHAPES[shape]
    mode = MODES[granted == "before the upgrade"]
    release, outbox = both(shape, SETTINGS | delivery_settings(kafka, mode) | {"retry.max_attempts": 1})
    owner, shop, relay = unique("owner"), unique("shop"), unique("relay")
    db.sql(f"""CREATE ROLE {owner} LOGIN; CREATE ROLE {shop}; CREATE ROLE {relay} LOGIN;
               GRANT CREATE ON SCHEMA public TO {owner}; SET ROLE {owner}; {shape.create}; RESET ROLE""")
    as_owner = {"OUTBOX_DATABASE_URL": db.url_with(user=owner)}
    (release if granted == "before the upgrade" else outbox).run("migrate", env=as_owner)
    grants = released_grants(shape.table, shop, relay)
    db.sql(grants.replace(f"ON {shape.table} TO {shop}", f"ON {shape.written_table} TO {shop}"))
    if granted == "before the upgrade":
        outbox.run("migrate", env=as_owner)

    outbox.env["OUTBOX_DATABASE_URL"] = db.url_with(user=relay)
    conn = db.connect(autocommit=True)
    conn.execute(f"SET ROLE {shop}")
    app, topic = Application(shape, db, kafka, conn), kafka.topic(topic_name())
    outbox.run("check")
    failed = app.write(topic, [1, 2], size=TOO_LARGE)
    *_, replayed = app.write(topic, [1, 2, 3])
    admin = Admin(outbox)
    wait_until(lambda: admin.api("status")["failed"] == 2 and replayed not in app.pending(), "the outcomes")
    admin.instance.wait_log("alarm failed_events is firing")
    assert admin.is_ready()
    admin.instance.stop()
    assert "permission denied" not in admin.instance.log

    retried, cancelled, again = app.ids([*failed, replayed])
    for command in "pause", "resume", f"retry {retried}", f"cancel {cancelled}", f"replay {again}":
        outbox.run(*command.split())
    outbox.drain({"publisher.max_event_size": "1MB"})
    for command in "status", "list", f"trace {retried}", "reconcile":
        outbox.run(*command.split())
    assert app.check(unsent=failed[1:], may_repeat=[replayed])[replayed] == 2
    outbox.run("purge", settings={"retention.processed": "0s"})
    assert db.count(table=shape.table) == 0


@pytest.mark.parametrize("mode", MODES)
def test_an_instance_of_the_release_that_runs_through_migrate_loses_nothing(both, db, kafka, mode):
    """It stops publishing, and says why."""
    release, outbox = both(SHAPES["own"], delivery_settings(kafka, mode) | {"publisher.lease": "2s"})
    release.run("migrate")
    old = Admin(release)
    with Traffic(db, kafka.topic()):
        wait_progress(db)
        outbox.run("migrate")
        old.instance.wait_log("this program knows only up to 3")
        wait_until(lambda: not old.is_ready(), "the old instance to be unready")
        assert "knows only up to 3" in release.run("run", expect=1).stderr
        outbox.start()
        wait_progress(db)
    db.wait_processed()
    old.instance.stop(expect=None)
    assert outbox.verify(duplicates=mode == "at-least-once").messages


def test_the_released_migrations_are_unchanged():
    released, current = migrations(release_source()), migrations()
    assert list(released) == [1, 2, 3]
    for version, path in released.items():
        assert (current[version].name, current[version].read_bytes()) == (path.name, path.read_bytes())


def test_every_later_migration_says_which_programs_may_run_on_it():
    later = {version: path for version, path in migrations().items() if version > 3}
    assert later
    for version, path in later.items():
        statements = re.sub(r"--.*", "", path.read_text())
        found = re.search(r"UPDATE \{own:schema\}[^;]* SET compatible = [^;\d]*(\d+)", statements)
        assert found, f"{path.name} does not set `compatible`"
        assert 4 <= int(found[1]) <= version, path.name
