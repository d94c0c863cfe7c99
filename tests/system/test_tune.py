"""`outbox tune` measures on a scratch table and topic, and leaves nothing behind."""

import re
import signal

import pytest

from support import free_port, unique, wait_until
from support.outbox import KINDS

SMALL = ("tune", "--events", 30, "--workers", 2, "--batch-size", 100)
OBJECTS = """SELECT relname::text FROM pg_class UNION ALL SELECT proname::text FROM pg_proc
             UNION ALL SELECT typname::text FROM pg_type ORDER BY 1"""


def scratch_topic(log):
    return re.search(r"the topic (outbox-tune-\w+)", log)[1]


def exists(kafka, topic):
    return topic in kafka.admin.list_topics(timeout=60).topics


def assert_nothing_is_left(db, kafka, objects_before, log):
    assert db.sql(OBJECTS) == objects_before
    wait_until(lambda: not exists(kafka, scratch_topic(log)), "the scratch topic to go")


def test_it_measures_each_pair_and_leaves_real_events_alone(outbox, db, kafka):
    topic = kafka.topic()
    db.insert_many(20, topic)
    rows, objects = db.sql("SELECT xmin::text, * FROM outbox_messages ORDER BY id"), db.sql(OBJECTS)
    everything_to_the_real_topic = f'routes = ( {{ event_type = "*"; topic = "{topic}"; }} );\n'

    more = ("--workers", 1, "--workers", 2, "--batch-size", 5, "--json")
    result = outbox.run(*SMALL, *more, config=everything_to_the_real_topic)

    trials, best = result.json()["trials"], result.json()["best"]
    assert [(trial["workers"], trial["batch_size"]) for trial in trials] == [
        (1, 5),
        (1, 100),
        (2, 5),
        (2, 100),
    ]
    for trial in trials:
        assert trial["events_per_second"] > 0
        assert 0 <= trial["latency_p50_ms"] <= trial["latency_p99_ms"]
        assert trial["memory_bytes"] > 1 << 20
    highest = max(trial["events_per_second"] for trial in trials)
    assert best == next(trial for trial in trials if trial["events_per_second"] * 100 >= highest * 95)
    assert "4 of 4" in result.stderr
    assert db.sql("SELECT xmin::text, * FROM outbox_messages ORDER BY id") == rows
    assert kafka.read(topic) == []
    assert_nothing_is_left(db, kafka, objects, result.stderr)


@pytest.mark.kinds
def test_it_measures_the_tables_own_mode_and_then_the_lighter_ones(outbox, db, kafka, table_kind):
    objects = db.sql(OBJECTS)

    result = outbox.run(*SMALL, "--json")

    trials = [result.json()["best"], *result.json()["lighter_modes"]]
    assert [trial["mode"] for trial in trials] == list(KINDS[KINDS.index(table_kind) :])
    assert all(trial["events_per_second"] > 0 for trial in trials)
    assert_nothing_is_left(db, kafka, objects, result.stderr)


def test_its_advice_can_be_pasted_and_it_needs_no_migration(new_outbox, db, kafka):
    db.sql('CREATE SCHEMA "My $hop"')
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings = {"database.table": '"My $hop".events', "publisher.delivery": "exactly-once"}
    objects = db.sql(OBJECTS)

    result = outbox.run(*SMALL, settings={"publisher.enabled": False})

    assert re.search(r"^stamped +2 +100 +[1-9]", result.stdout, re.MULTILINE)
    assert_nothing_is_left(db, kafka, objects, result.stderr)
    advice = result.stdout[result.stdout.index("publisher = {") :]
    assert "workers = 2;" in advice
    outbox.run("migrate", config=advice)


@pytest.mark.parametrize("slow", [pytest.param("postgresql", marks=pytest.mark.long), "kafka"])
def test_it_names_the_side_that_holds_it_back(outbox, db, kafka_proxy, new_proxy, slow):
    db_proxy = new_proxy(db.server.port)
    settings = {"database.url": db.url_with(port=db_proxy.port), "kafka.brokers": kafka_proxy.address}
    settings["publisher.max_in_flight"] = "1kB"  # one event at a time, so that each meets the delay
    proxy, delay = {"postgresql": (db_proxy, 0.015), "kafka": (kafka_proxy, 0.1)}[slow]
    proxy.delay(delay)

    result = outbox.json("tune", "--events", 10, "--workers", 1, "--batch-size", 1, settings=settings)

    assert result["best"]["limit"] == slow


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_removes_its_table_and_topic(outbox, db, kafka, number):
    objects = db.sql(OBJECTS)
    tune = outbox.start(args=("tune", "--events", 10_000, "--batch-size", 1))
    tune.wait_log("warming up")
    table = re.search(r"the table (\w+)", tune.log)[1]
    wait_until(lambda: exists(kafka, scratch_topic(tune.log)), "the scratch topic")
    if number == signal.SIGINT:
        wait_until(lambda: db.count("status = 1", table=table), "the first marks")

    tune.signal(number)
    tune.wait(expect=1)

    assert "interrupted" in tune.log
    assert tune.stdout == ""
    assert_nothing_is_left(db, kafka, objects, tune.log)


def test_a_role_that_cannot_create_tables_is_told_so(outbox, db, kafka):
    role = unique("relay")
    db.sql(f"CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")

    result = outbox.run(*SMALL, settings={"database.url": db.url_with(user=role)}, expect=1)

    assert "the role that migrates" in result.stderr
    assert not exists(kafka, scratch_topic(result.stderr))


def test_nothing_is_created_while_kafka_is_away(db_outbox, db):
    objects = db.sql(OBJECTS)
    tune = db_outbox.start({"kafka.brokers": f"127.0.0.1:{free_port()}"}, args=SMALL)
    tune.wait(expect=1)

    assert "Kafka" in tune.log
    assert db.sql(OBJECTS) == objects
    assert "creating" not in tune.log


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("--workers", 17), "16"),
        (("--payload-bytes", 2_000_000), "max_event_size"),
        (("--events", 10_000_000, "--payload-bytes", 1000), "4GB"),
    ],
)
def test_sizes_past_the_limits_are_refused_before_connecting(cli, arguments, complaint):
    nowhere = f"127.0.0.1:{free_port()}"
    settings = {"database.url": f"postgresql://{nowhere}/shop", "kafka.brokers": nowhere}

    assert complaint in cli.run("tune", *arguments, settings=settings, expect=2).stderr
