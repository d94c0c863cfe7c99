"""Follows one order from the example producer to two example consumers, with a crash at each boundary."""

import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal

import pytest

from support import unique, wait_until
from support.outbox import Instance
from support.paths import ROOT, binary
from support.process import end, read_log, spawn

EXAMPLES = ROOT / "examples"


@pytest.fixture(params=["c", "python"])
def example(request):
    """The command line of an example."""
    if request.param == "c":
        return lambda name, *arguments: [binary(f"examples/{name}"), *arguments]
    return lambda name, *arguments: [sys.executable, EXAMPLES / "python" / f"{name}.py", *arguments]


@contextmanager
def stalled(db, when, table, condition="true"):
    """Stalls a statement in a trigger. Yields a function that waits for that and returns the backend."""
    gate = db.connect()
    gate.execute("SELECT pg_advisory_xact_lock(1)")
    db.sql(f"""CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
               AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
               CREATE TRIGGER stall {when} ON {table}
               FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION stall()""")
    waiter = "SELECT pid FROM pg_stat_activity WHERE %s = ANY (pg_blocking_pids(pid))"
    yield lambda: wait_until(lambda: db.value(waiter, (gate.info.backend_pid,)), f"a stall on {table}")
    gate.close()
    db.sql("DROP FUNCTION stall CASCADE")


def kill_a_producer_at_each_step(db, command, log):
    """Returns the id of the one event that is left."""

    def place(order, wait):
        producer = spawn(command, log, stdin=subprocess.PIPE)
        with producer.stdin:
            producer.stdin.write(f"{order} 19.99\n".encode())
            producer.stdin.flush()
            try:
                wait()
            finally:
                end(producer)

    with stalled(db, "AFTER INSERT", "orders") as wait:
        place("before-the-event", wait)
    with stalled(db, "AFTER INSERT", "outbox_messages") as wait:
        place("before-commit", wait)
    place("after-commit", lambda: wait_until(lambda: read_log(log).endswith("\n"), "the event's id"))
    return read_log(log).strip()


def kill_the_publisher_before_its_mark(outbox, db, config):
    with stalled(db, "BEFORE UPDATE", "outbox_messages", "NEW.status = 1") as wait:
        instance = outbox.start(config=config)
        backend = wait()
        instance.kill()
        # The server would finish a statement that it has received; this one stands for one that it has not.
        assert db.value("SELECT pg_terminate_backend(%s, 60000)", (backend,))


def test_an_order_is_counted_once_whoever_dies(outbox, db, kafka, example, cleanup, tmp_path):
    topic, projections = kafka.topic(partitions=1), [unique("monthly"), unique("yearly")]
    config = (EXAMPLES / "outbox.conf").read_text().replace('"orders"', f'"{topic}"')
    reports = db.server.create_database()
    cleanup.callback(db.server.drop_database, reports)
    for database in (db, reports):
        database.sql((EXAMPLES / "schema.sql").read_text())
    outbox.run("migrate", "--inbox", env={"OUTBOX_DATABASE_URL": reports.url})
    outbox.settings["publisher.lease"] = "2s"

    def consume(projection):
        command = example("consumer", reports.url, kafka.brokers, topic, projection)
        return cleanup.enter_context(Instance(command, outbox.environment(), tmp_path / unique("consumer")))

    def trace():
        flags = ["--inbox-url", reports.url, "--group", projections[0], "--group", projections[1]]
        boundaries = outbox.json("trace", event, *flags, config=config, expect=None)["boundaries"]
        return [(boundary["boundary"], boundary["answer"]) for boundary in boundaries]

    event = kill_a_producer_at_each_step(db, example("producer", db.url), tmp_path / "producer.log")
    assert db.sql("SELECT id FROM orders") == [("after-commit",)]
    assert db.sql("SELECT id::text, message_key FROM outbox_messages") == [(event, "after-commit")]
    assert [boundary for boundary, answer in trace() if answer == "yes"] == ["outbox"]

    kill_the_publisher_before_its_mark(outbox, db, config)
    assert (db.row(event)["status"], len(kafka.read(topic))) == (0, 1)
    outbox.start(config=config)
    db.wait_processed(1)
    assert [(m.headers["ce_source"], m.headers["ce_id"]) for m in kafka.read(topic)] == [("/shop", event)] * 2

    with stalled(reports, "AFTER INSERT", "sales") as wait:
        doomed = consume(projections[0])
        wait()
        doomed.kill()
    assert reports.count(table="inbox_messages") == reports.count(table="sales") == 0
    assert [boundary for boundary, answer in trace() if answer == "yes"] == ["outbox", "broker"]

    consumers = [consume(projection) for projection in projections]
    wait_until(lambda: all(len(each.stdout.split()) == 2 for each in consumers), "both deliveries")
    for consumer in consumers:
        consumer.stop()
        assert consumer.stdout.split() == ["new", "duplicate"]
    assert reports.sql("SELECT * FROM sales ORDER BY 1") == [(p, 1, Decimal("19.99")) for p in projections]
    assert set(trace()) == {("outbox", "yes"), ("broker", "yes"), ("group", "yes"), ("inbox", "yes")}
    outbox.verify()
