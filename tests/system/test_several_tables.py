"""Several outboxes in one database, tables with odd names, and a change of the partitions."""

import pytest

from support import stays, wait_until

LONG = "é" * 31


def quoted(*names):
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def write(db, table, topic, count=20):
    db.insert_many(count, topic, keys=3, table=table.replace("%", "%%"))


@pytest.mark.parametrize(
    "table",
    [
        quoted("it's a.b", 'x"; DROP TABLE y; -- %s \\'),
        quoted("$outbox$", "{table} $1 {own:seq}"),
        quoted("select"),
    ],
)
def test_a_table_may_have_any_name(new_outbox, db, kafka, table):
    topic = kafka.topic()
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings["database.table"] = table
    outbox.run("migrate")
    db.sql(outbox.run("migrate", "--print").stdout)
    write(db, table, topic)
    outbox.run("check")
    outbox.drain()
    outbox.run("replay", "--all")
    assert outbox.json("status")["backlog"] == 20
    outbox.drain()
    outbox.run("purge", settings={"retention.processed": "0s"})
    assert (len(kafka.read(topic)), db.count(table=table)) == (40, 0)


def test_an_unquoted_name_means_the_table_that_is_there(db_outbox, db):
    db_outbox.run("migrate", settings={"database.table": '"Sales"."Outbox"'})
    assert "already has" in db_outbox.run("migrate", settings={"database.table": "Sales.Outbox"}).stderr
    db_outbox.run("migrate", settings={"database.table": "Billing.Outbox"})
    assert db.count(table="billing.outbox") == 0
    assert "already has" in db_outbox.run("migrate", settings={"database.table": "BILLING.OUTBOX"}).stderr


def test_outboxes_do_not_disturb_each_other(new_outbox, db, kafka):
    tables = ["a.outbox", "b.outbox", f"a.{LONG}1", f"a.{LONG}2"]
    outboxes = [new_outbox(db, kafka, migrate=False) for _ in tables]
    topics = [kafka.topic() for _ in tables]
    for count, (table, outbox) in enumerate(zip(tables, outboxes, strict=True), 1):
        outbox.settings |= {"database.table": table, "publisher.name": "same", "publisher.workers": 1}
        outbox.run("migrate", "--partitions", count)
    outboxes[0].run("pause")
    db.insert(topics[1], table=tables[1], conn=db.connect())
    for table, outbox, topic in zip(tables, outboxes, topics, strict=True):
        outbox.start()
        write(db, table, topic)

    for table, outbox, topic in list(zip(tables, outboxes, topics, strict=True))[1:]:
        db.wait_processed(20, table=table)
        outbox.verify(topic, table=table, duplicates=False)
        assert len(outbox.json("status")["instances"]) == 1
    stays(lambda: db.count("status = 0", table=tables[0]) == 20, "the paused one to wait", 0.3)
    outboxes[0].run("resume")
    db.wait_processed(20, table=tables[0])


def test_the_partitions_change_only_while_nothing_runs_or_is_held(outbox, db, kafka):
    topic, missing = kafka.topic(), kafka.topic(create=False)
    db.insert_many(200, topic, keys=20)
    db.insert_many(200, missing, keys=20)
    failing = db.insert(topic, "held", headers="7")
    db.insert(topic, "held")
    instance = outbox.start({"retry.max_attempts": 1})
    wait_until(lambda: db.entries() == 201 and db.count("status = 1") == 200, "rows to be parked")
    assert "stop every instance" in outbox.run("migrate", "--partitions", 7, expect=1).stderr
    instance.stop()
    assert "hold their streams" in outbox.run("migrate", "--partitions", 7, expect=1).stderr
    outbox.run("cancel", failing)
    db.insert_many(200, missing, keys=20)

    outbox.run("migrate", "--partitions", 7)
    kafka.topic(missing)
    outbox.drain()
    assert outbox.json("status")["partitions"] == 7
    assert len(outbox.verify(duplicates=False).messages) == 601
