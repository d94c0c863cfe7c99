"""Routes that look at headers, drop events, and name topics by placeholders."""

import pytest

from support.names import unique
from support.receiver import routes
from support.routes import QUICK, route

pytestmark = pytest.mark.kinds("stamped", "append-only")


def test_headers_choose_the_route_and_name_the_topic(outbox, db, kafka):
    stem = unique("orders")
    acme, rest = kafka.topic(f"{stem}.default.public.acme"), kafka.topic()
    named = route(stem + ".{outbox}.{schema}.{header.tenant}", match_headers=["region=eu-*", "tier=a,b"])
    headers = {"region": "eu-west", "tier": "a,b", "tenant": "acme"}
    matching = db.insert("order.paid", headers=headers)
    others = [
        db.insert("order.paid", "k", headers=headers | change)
        for change in ({"region": "us"}, {"tier": None})
    ]

    outbox.drain(config=routes(named, route(rest)))

    assert [message.id for message in kafka.read(acme)] == [matching]
    assert [message.id for message in kafka.read(rest)] == others


@pytest.mark.parametrize("tenant", [None, "", "{event_type}", "a/b", "a b"])
def test_an_event_whose_header_cannot_name_its_topic_fails_with_the_reason(outbox, db, tenant):
    event = db.insert("order.paid", "k", headers={"tenant": tenant})

    outbox.drain(QUICK, config=routes(route("orders.{header.tenant}")), expect=1)

    assert db.row(event)["status"] == 2
    assert 'header "tenant"' in db.row(event)["error_message"]


def test_a_dropped_event_is_processed_and_goes_nowhere_even_if_it_is_too_large(outbox, db, kafka):
    topic = kafka.topic()
    dropped = [db.insert("debug.a", "k"), db.insert("debug.b", "k", payload_bytes=b"x" * 5000)]
    kept = db.insert("order.paid", "k")

    config = routes(route(event_type="debug.*", drop=True), route(topic, "*"))
    outbox.drain({"publisher.max_event_size": "1kB"}, config=config)

    assert [message.id for message in kafka.read(topic)] == [kept]
    assert {(db.row(event)["status"], db.row(event)["published_topic"]) for event in dropped} == {
        (1, "(dropped)")
    }


@pytest.mark.parametrize(
    "content",
    [{"headers": '"no object"'}, {"headers": {"keep": "yes"}, "payload_bytes": b"x" * 5000}],
    ids=["unreadable", "too large"],
)
def test_an_event_that_may_be_wanted_is_not_dropped_for_being_unfit(outbox, db, kafka, content):
    event = db.insert("order.paid", "k", **content)

    config = routes(route(kafka.topic(), match_headers=["keep=yes"]), route(drop=True))
    outbox.drain(QUICK | {"publisher.max_event_size": "1kB"}, config=config, expect=1)

    assert db.row(event)["status"] == 2
