"""Runs the commands of docs/migrating.md."""

import re
import subprocess

import pytest

from support import Instance, unique
from support.debezium import TABLE_SQL
from support.paths import ROOT, binary
from support.tables import CLASSIC, MAPPED

GUIDE = (ROOT / "docs/migrating.md").read_text()


@pytest.fixture
def follow(cli, db, kafka):
    """Runs a section's commands on the test's servers, and leaves the last one running."""

    def section(title):
        block = re.search(rf"^## {title}\n\n```sh\n(.*?)```", GUIDE, re.DOTALL | re.MULTILINE)[1]
        block = block.replace("postgresql://owner@db/shop", db.url).replace("kafka:9092", kafka.brokers)
        export, *steps, last = block.splitlines()
        assert len(block.splitlines()) <= 5
        env = cli.environment()
        env["PATH"] = f"{binary().parent}:{env['PATH']}"
        subprocess.run(["sh", "-ec", "\n".join([export, *steps])], env=env, cwd=cli.directory, check=True)
        cli.instances.append(Instance(["sh", "-ec", f"{export}\nexec {last}"], env, cli.directory / "guide"))

    yield section
    for instance in cli.instances:
        instance.stop()


@pytest.mark.parametrize(
    ("title", "table"),
    [("The classic table", CLASSIC), *(("A table of your own", table) for table in MAPPED.values())],
    ids=["classic", *MAPPED],
)
def test_a_polled_table_is_taken_over(follow, db, kafka, title, table):
    topic = kafka.topic()
    db.sql(table.create)
    table.write_history(db, topic)
    pending = table.write(db, topic)
    follow(title)
    new = table.write(db, topic)
    assert sorted(message.id for message in kafka.wait_for(topic, 2)) == sorted([pending, new])


def test_debezium_is_replaced(follow, db, kafka):
    aggregate = unique("Order")
    topic = kafka.topic(f"outbox.event.{aggregate}")
    db.sql(TABLE_SQL)
    follow("Debezium")
    event = db.value(
        "INSERT INTO outbox VALUES (DEFAULT, %s, '7', 'Made', '{}') RETURNING id::text", (aggregate,)
    )
    [message] = kafka.wait_for(topic, 1)
    assert (message.key, message.value, message.headers) == (b"7", b"{}", {"id": event})
