"""The metrics that carry the label `destination`."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import wait_until
from support.admin import IDLE, Admin
from support.receiver import Answer, Receiver, http_route, routes


def samples(admin, name):
    families = text_string_to_metric_families(admin.request("/metrics").text)
    return [s for family in families for s in family.samples if s.name == f"outbox_destination_{name}"]


def by_destination(admin, name):
    """Those that are not zero."""
    return {each.labels["destination"]: each.value for each in samples(admin, name) if each.value}


@pytest.mark.concurrent
@pytest.mark.embedded
@pytest.mark.kinds
def test_each_destination_has_its_own_counts(outbox, db, kafka, cleanup):
    orders, audit, odd = kafka.topic(), kafka.topic(), 'the "erp" \\ é'
    receiver = cleanup.enter_context(Receiver())
    receiver.answer = lambda request: Answer(400 if request.json() == "bad" else 200)
    db.insert_many(30, orders)
    db.insert_many(20, audit)
    db.insert("hook", "good")
    db.insert("hook", "bad", '"bad"')
    db.insert("no topic: a secret")
    admin = Admin(
        outbox,
        {"retry.backoff": "10ms"},
        routes(http_route(receiver.url, name=odd, max_attempts=2)).replace("\\u00e9", "é"),
    )

    admin.wait_metrics(published_events_total=51, failed_events_total=2)

    assert by_destination(admin, "published_events_total") == {orders: 30, audit: 20, odd: 1}
    assert by_destination(admin, "publish_latency_seconds_count") == {orders: 30, audit: 20, odd: 1}
    assert by_destination(admin, "failed_attempts_total") == {odd: 2, "other": 3}
    assert by_destination(admin, "failures_total") == {odd: 1, "other": 1}
    wait_until(lambda: by_destination(admin, "failed_events") == {odd: 1, "other": 1}, "the table's figures")
    assert "secret" not in admin.request("/metrics").text


@pytest.mark.concurrent
def test_two_hundred_destinations_of_all_outboxes_are_named_and_the_rest_share_other(company, cleanup):
    receiver = cleanup.enter_context(Receiver())
    names = ["other", *(f"hook-{number}" for number in range(119))]
    company.top = routes(*(http_route(receiver.url, name, name) for name in names))
    db = company.database()
    for name in ("shop", "billing"):
        place = company.service(name, db, table=name)
        company.outbox.run("migrate")
        db.sql(f"INSERT INTO {place.table} (event_type, payload) SELECT unnest(%s::text[]), '1'", [names * 2])
    admin = Admin(company.outbox)

    wait_until(lambda: sum(each.value for each in samples(admin, "published_events_total")) == 480)

    counted = samples(admin, "published_events_total")
    assert [each.value for each in counted if each.labels["destination"] != "other"] == [2] * 200
    others = {each.labels["outbox"]: each.value for each in counted if each.labels["destination"] == "other"}
    assert (others.keys(), sum(others.values())) == ({"shop", "billing"}, 80)


@pytest.mark.embedded
@pytest.mark.kinds
def test_gauges_give_each_destinations_backlog_age_and_pause(outbox, db, kafka):
    paused, flowing = kafka.topic(), kafka.topic()
    outbox.run("pause", "--destination", paused)
    db.insert(paused, created_at="2020-01-01")
    db.insert_many(32, paused)
    db.insert_many(5, flowing)
    admin = Admin(outbox)

    wait_until(lambda: by_destination(admin, "published_events_total") == {flowing: 5})
    wait_until(lambda: by_destination(admin, "backlog_events") == {paused: 33})
    assert by_destination(admin, "oldest_due_age_seconds").keys() == {paused}
    assert by_destination(admin, "paused") == {paused: 1}
    outbox.run("pause")
    wait_until(lambda: by_destination(admin, "paused") == {paused: 1, flowing: 1})
    outbox.run("resume")
    wait_until(lambda: [each.value for each in samples(admin, "backlog_events")] == [0, 0])


def test_the_gauges_of_other_add_up_events_and_take_the_greatest_age(new_outbox, db):
    outbox = new_outbox(db)
    db.sql(
        """INSERT INTO outbox_messages (event_type, created_at)
           SELECT 'topic-' || i, now() - i * interval '1 day' FROM generate_series(1, 230) i"""
    )
    admin = Admin(outbox, IDLE)

    backlog = by_destination(admin, "backlog_events")
    assert backlog == {"other": 30, **{f"topic-{i}": 1 for i in range(31, 231)}}
    assert by_destination(admin, "oldest_due_age_seconds")["other"] // 86400 == 30


@pytest.mark.embedded
def test_a_dropped_event_is_counted_but_has_no_destination(outbox, db, kafka):
    topic = kafka.topic()
    db.insert_many(7, "debug.noise")
    db.insert_many(2, topic)
    admin = Admin(outbox, config='routes = ( { event_type = "debug.*"; drop = true; } );')

    admin.wait_metrics(dropped_events_total=7, published_events_total=9)
    assert [each.labels["destination"] for each in samples(admin, "published_events_total")] == [topic]


@pytest.mark.embedded
def test_a_dead_letter_is_counted_and_logged_as_one(outbox, db, kafka, cleanup):
    audit, dead = kafka.topic(), kafka.topic()
    receiver = cleanup.enter_context(Receiver())
    receiver.answer = lambda _: Answer(400)
    copy = f'{{ event_type = "hook"; topic = "{audit}"; continue = true; }}'
    db.insert("hook")
    config = routes(copy, http_route(receiver.url, max_attempts=2, dead_letter_topic=dead))
    admin = Admin(outbox, {"retry.backoff": "10ms"}, config)

    db.wait_processed(1)

    admin.wait_metrics(published_events_total=1, retried_events_total=1, failed_events_total=0)
    assert by_destination(admin, "published_events_total") == {audit: 1, dead: 1}
    assert by_destination(admin, "failed_attempts_total") == {"erp": 2}
    assert by_destination(admin, "failures_total") == {"erp": 1}
    assert by_destination(admin, "dead_lettered_events_total") == {"erp": 1}
    admin.instance.wait_log(f"failed attempt 2 of 2 and goes to the dead-letter topic {dead}: HTTP 400")
    assert "operator" not in admin.instance.log
