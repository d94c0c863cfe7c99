"""The examples of docs/routing.md, as they stand there, but for a prefix on each topic."""

import re
import shlex

import pytest

from support.names import unique
from support.paths import ROOT
from support.receiver import Answer, Receiver
from support.routes import QUICK


class Guide:
    def __init__(self, kafka):
        self.kafka = kafka
        self.prefix = unique("guide") + "."

    def block(self, heading, language):
        section = (ROOT / "docs/routing.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
        text = re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]
        return re.sub(r'(topic = "|--to )', rf"\g<1>{self.prefix}", text)

    def command(self, heading):
        return shlex.split(self.block(heading, "sh"))[1:]

    def create(self, *topics, **options):
        for topic in topics:
            self.kafka.topic(self.prefix + topic, partitions=1, **options)

    def ids(self, topic):
        return [message.id for message in self.kafka.read(self.prefix + topic)]


@pytest.fixture
def guide(kafka):
    return Guide(kafka)


def test_several_destinations(guide, outbox, db):
    config = guide.block("Several destinations", "conf").replace(
        'name = "erp";', 'name = "erp"; max_attempts = 1;'
    )
    guide.create("audit", "orders")
    created, paid = db.insert("order.created", "k"), db.insert("order.paid", "k")
    with Receiver() as erp:
        outbox.env["ERP_URL"] = erp.url
        erp.answer = lambda _: Answer(422)
        outbox.drain(config=config, expect=1)
        assert [db.row(event)["status"] for event in (created, paid)] == [1, 2]

        erp.answer = lambda _: Answer()
        outbox.run(*guide.command("Several destinations"), config=config)
        outbox.drain(config=config)

    assert guide.ids("audit") == guide.ids("orders") == [created, paid]
    assert [request.id for request in erp.accepted] == [paid]


def test_filters_and_names(guide, outbox, db):
    guide.create("orders.eu.acme", "orders.rest")
    dropped = db.insert("debug.query")
    european = db.insert("order.paid", headers={"region": "eu-west", "tenant": "acme"})
    other = db.insert("order.paid", headers={"region": "us-east", "tenant": "acme"})

    outbox.drain(config=guide.block("Filters and names", "conf"))

    assert (guide.ids("orders.eu.acme"), guide.ids("orders.rest")) == ([european], [other])
    assert db.row(dropped)["published_topic"] == "(dropped)"


def test_dead_letters(guide, outbox, db):
    guide.create("payments", config={"max.message.bytes": 1000})
    guide.create("payments.dead")
    large, later = db.insert("payment.made", "k", payload_bytes=b"x" * 5000), db.insert("payment.made", "k")

    outbox.drain(QUICK, config=guide.block("Dead letters", "conf"))

    assert (guide.ids("payments.dead"), guide.ids("payments")) == ([large], [later])
    assert [event["id"] for event in outbox.json(*guide.command("Dead letters"))["events"]] == [large]


def test_new_topics(guide, outbox, db, kafka):
    topic = guide.prefix + "new"
    kafka.topics.append(topic)
    event = db.insert(topic)

    outbox.drain(config=guide.block("New topics", "conf"))

    assert guide.ids("new") == [event]
    assert len(kafka.admin.list_topics(topic).topics[topic].partitions) == 12


def test_filling_a_new_topic(guide, outbox, db):
    guide.create("orders", "orders.v2")
    events = [db.insert("order.paid", "k", topic=guide.prefix + "orders") for _ in range(3)]
    outbox.drain()

    outbox.run(*guide.command("Filling a new topic"))

    assert guide.ids("orders.v2") == guide.ids("orders") == events
