"""HTTP destinations under the guarantees: order, attempts, pauses, crashes and their neighbours."""

import math
import time
from collections import Counter
from email.utils import formatdate

import pytest

from support import free_port, stays, wait_until
from support.receiver import Answer, Receiver, http_route, routes
from support.traps import delivery_settings

QUICK_RETRIES = {"retry.backoff": "50ms", "retry.max_backoff": "200ms"}
MODES = ["at-least-once", "exactly-once"]


@pytest.fixture
def relay(new_outbox, db):
    """The program without any Kafka."""
    runner = new_outbox(db)
    runner.settings |= QUICK_RETRIES
    return runner


@pytest.mark.concurrent
@pytest.mark.parametrize("delivery", MODES)
def test_streams_keep_their_order_through_failures_on_two_instances(relay, db, receiver, size, delivery):
    count, tries = size(1_000, 30_000), Counter()

    def answer(request):
        tries[request.id] += 1
        number = request.json()["n"]
        if number % 13 == 0 and tries[request.id] <= 1 + number % 2:
            return [Answer(503), Answer(409), None][number % 3]
        return Answer()

    receiver.answer = answer
    db.insert_many(count, "hook", keys=50)
    for _ in range(2):
        relay.start({"publisher.delivery": delivery}, config=routes(http_route(receiver.url)))
    db.wait_processed(count, timeout=size(60, 600))

    assert len({request.id for request in receiver.accepted}) == len(receiver.accepted) == count
    receiver.assert_in_order(keys=50)
    assert db.count("retry_count > 0 AND (payload ->> 'n')::int % 13 <> 0") == 0


@pytest.mark.concurrent
def test_many_streams_are_in_flight_at_once_on_reused_connections(relay, db, receiver):
    receiver.answer = lambda request: Answer() if request.json()["n"] <= 100 else receiver.hold(request)
    db.insert_many(3_000, "hook", keys=100)

    relay.start({"publisher.workers": 1}, config=routes(http_route(receiver.url)))
    receiver.wait_for(200)
    stays(lambda: len(receiver.requests) == 200, "one request a stream", 0.3)
    receiver.released.set()
    db.wait_processed(3_000)

    assert len(receiver.requests) == 3_000
    assert len({request.connection for request in receiver.requests}) <= 100
    receiver.assert_in_order(keys=100)


@pytest.mark.parametrize("status", [422, 500])
def test_a_refused_event_holds_only_its_stream_until_it_is_retried(relay, db, receiver, status):
    bad, behind = db.insert("hook", "bad"), db.insert("hook", "bad")
    db.insert_many(200, "hook", keys=20)
    receiver.answer = lambda request: Answer(status, b"no such item") if request.id == bad else Answer()
    config = routes(http_route(receiver.url, max_attempts=4))

    relay.start(config=config)
    wait_until(lambda: db.row(bad)["status"] == 2, "the event to fail")
    db.wait_processed(200)

    assert [request.id for request in receiver.requests if request.id in (bad, behind)] == [bad] * 4
    assert db.sql("SELECT id::text, retry_count FROM outbox_messages WHERE retry_count > 0") == [(bad, 4)]
    [failed] = relay.json("list", "--status", "failed", "--destination", "erp", config=config)["events"]
    assert (failed["id"], failed["error"]) == (bad, f"HTTP {status}")
    assert db.row(bad)["error_message"] == f"HTTP {status}: no such item"

    receiver.answer = lambda _: Answer()
    relay.run("retry", bad, config=config)
    db.wait_processed(202)
    assert [request.id for request in receiver.accepted[-2:]] == [bad, behind]


def test_a_route_may_let_its_streams_pass_a_failed_event(relay, db, receiver):
    bad, behind = db.insert("hook", "a"), db.insert("hook", "a")
    receiver.answer = lambda request: Answer(400 if request.id == bad else 200)

    relay.start(config=routes(http_route(receiver.url, max_attempts=2, on_failure="continue")))
    db.wait_processed()

    assert [request.id for request in receiver.requests] == [bad, bad, behind]
    assert (db.row(bad)["status"], db.row(behind)["status"]) == (2, 1)


def test_events_that_always_get_a_500_do_not_starve_the_others(relay, db, receiver):
    db.insert_many(50, "hook", keys=50, prefix="bad-")
    db.insert_many(500, "hook", keys=50)
    receiver.answer = lambda request: Answer(500 if request.json()["n"] <= 50 else 200)

    relay.start({"publisher.workers": 1}, config=routes(http_route(receiver.url, max_attempts=100_000)))
    db.wait_processed(500)

    assert db.count("status = 0 AND message_key LIKE 'bad-%'") == 50


@pytest.mark.concurrent
def test_a_dead_receiver_is_probed_and_its_backlog_goes_after_repair(relay, db, cleanup):
    port = free_port()
    db.insert_many(2_000, "hook", keys=500)
    started = time.monotonic()

    def attempts():
        return db.value("SELECT sum(retry_count) FROM outbox_messages")

    relay.start({"publisher.workers": 1}, config=routes(http_route(f"http://127.0.0.1:{port}/hook")))
    [waiting] = wait_until(lambda: [w for w in relay.json("status")["waiting"] if w["cause"]], "the cause")
    wait_until(lambda: attempts() >= 10, "some probes")

    assert waiting["destination"] == "erp"
    assert "no HTTP answer" in waiting["cause"]
    assert attempts() <= 10 + (time.monotonic() - started) / 0.1
    receiver = cleanup.enter_context(Receiver(port))
    db.wait_processed(2_000)
    assert len(receiver.requests) == 2_000
    receiver.assert_in_order(keys=500)


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(relay, db, receiver, form):
    def answer(_):
        if len(receiver.requests) > 1:
            return Answer()
        later = "1" if form == "seconds" else formatdate(math.ceil(time.time()) + 2, usegmt=True)
        return Answer(429, headers={"Retry-After": later})

    receiver.answer = answer
    db.insert("hook", "a")
    relay.start({"publisher.workers": 1}, config=routes(http_route(receiver.url)))
    wait_until(lambda: db.count("retry_count = 1"), "the first attempt")
    db.insert("hook", "another stream")
    db.wait_processed(2)

    first, *later = receiver.requests
    assert [request.time - first.time >= 0.99 for request in later] == [True, True]


def test_a_paused_route_waits_while_another_goes_on(relay, db, receiver):
    config = routes(http_route(receiver.url), http_route(receiver.url, "other", "crm"))
    relay.run("pause", "--destination", "erp", config=config)
    db.insert_many(50, "hook", keys=5)
    db.insert_many(50, "other", keys=5)

    relay.start(config=config)
    db.wait_processed(50)
    stays(lambda: {r.headers["event_type"] for r in receiver.requests} == {"other"}, "the pause", 0.3)
    relay.run("resume", "--destination", "erp", config=config)
    db.wait_processed(100)

    assert len(receiver.requests) == 100
    assert db.count("retry_count > 0") == 0


@pytest.mark.concurrent
def test_a_clean_stop_waits_for_answers_and_repeats_nothing(relay, db, receiver):
    receiver.answer = lambda _: time.sleep(0.05) or Answer()
    db.insert_many(600, "hook", keys=60)
    config = routes(http_route(receiver.url))

    for seen in (100, 300):
        instance = relay.start(config=config)
        receiver.wait_for(seen)
        instance.stop()
        assert db.count("status = 1") == len(receiver.requests)
    relay.drain(config=config)

    assert len(receiver.requests) == 600
    receiver.assert_in_order(keys=60)


@pytest.mark.parametrize("delivery", MODES)
def test_a_crash_before_the_answer_repeats_the_same_request(relay, db, receiver, delivery):
    relay.settings |= {"publisher.delivery": delivery, "publisher.lease": "2s"}
    receiver.answer = receiver.hold
    event = db.insert("hook", "a")
    config = routes(http_route(receiver.url, format="cloudevents-structured"))

    instance = relay.start(config=config)
    receiver.wait_for(1)
    instance.kill()
    assert db.row(event)["status"] == 0
    receiver.released.set()
    relay.start(config=config)
    db.wait_processed(1)

    first, second = receiver.requests
    assert (first.id, first.headers, first.body) == (event, second.headers, second.body)
    outbox, delivered = relay.json("trace", event, config=config)["boundaries"]
    assert (outbox["answer"], delivered["answer"]) == ("yes", "yes")


@pytest.mark.parametrize("delivery", MODES)
def test_silent_and_dead_receivers_do_not_hold_up_kafka(outbox, db, kafka, receiver, delivery):
    """The silent one's backlog is several times the memory, and none of its requests times out."""
    topic = kafka.topic()
    receiver.answer = lambda request: Answer() if request.json()["n"] <= 20 else receiver.hold(request)
    db.insert_many(1_000, "hook", keys=300, size=8_000)
    db.insert_many(1_000, "dead", keys=300)
    db.insert_many(2_000, topic, keys=300)
    dead = http_route(f"http://127.0.0.1:{free_port()}/", "dead", "dead")
    settings = delivery_settings(kafka, delivery) | {"publisher.max_in_flight": "2MB"}

    outbox.start(settings, config=routes(http_route(receiver.url, timeout="5m"), dead))
    wait_until(lambda: db.count("status = 1 AND event_type = %s", (topic,)) == 2_000, "the Kafka events")

    assert len(kafka.read(topic)) == 2_000
    assert len(receiver.accepted) <= 20
    receiver.released.set()
    db.wait_processed(3_000)
    receiver.assert_in_order(keys=300)


def test_a_dead_kafka_does_not_hold_up_http(relay, db, receiver):
    db.insert_many(500, "orders", keys=50)
    db.insert_many(500, "hook", keys=50)

    relay.start({"kafka.brokers": f"127.0.0.1:{free_port()}"}, config=routes(http_route(receiver.url)))
    db.wait_processed(500)

    assert len(receiver.requests) == 500
    assert db.count("status = 0 AND retry_count = 0 AND event_type = 'orders'") == 500


def test_a_silent_receiver_leaves_another_its_share_of_memory(relay, db, receiver, cleanup):
    silent = cleanup.enter_context(Receiver())
    silent.answer = silent.hold
    receiver.answer = lambda request: Answer() if len(receiver.requests) <= 3 else receiver.hold(request)
    config = routes(
        http_route(silent.url, "silent", "silent", timeout="5m"), http_route(receiver.url, timeout="5m")
    )
    db.insert_many(400, "silent", keys=400, size=8_000)
    db.insert_many(23, "hook", keys=23, size=8_000)

    relay.start({"publisher.workers": 1, "publisher.max_in_flight": "2MB"}, config=config)
    receiver.wait_for(23)

    silent.released.set()
    receiver.released.set()
    db.wait_processed(423)


def test_one_keys_backlog_does_not_hold_up_the_other_keys(relay, db, receiver):
    receiver.answer = lambda request: receiver.hold(request) if request.json()["n"] == 1 else Answer()
    db.insert_many(1_500, "hook", keys=1, prefix="busy-")
    db.insert_many(100, "hook", keys=100)

    relay.start({"publisher.workers": 1}, config=routes(http_route(receiver.url, timeout="5m")))
    db.wait_processed(100)
    receiver.released.set()
    db.wait_processed(1_600)

    assert [n for request in receiver.requests if (n := request.json()["n"]) <= 1_500] == [*range(1, 1_501)]


@pytest.mark.parametrize("paused", [False, True], ids=["new", "after a pause"])
def test_a_long_stream_keeps_its_order_through_a_crash(relay, db, receiver, paused):
    """Only its head fits in memory, and the rest is parked."""
    receiver.answer = receiver.hold
    config = routes(http_route(receiver.url, timeout="5m"))
    relay.settings |= {"publisher.lease": "1s"}
    db.insert_many(300, "hook", keys=1)
    if paused:
        relay.run("pause", "--destination", "erp", config=config)
    first = relay.start(config=config)
    if paused:
        wait_until(lambda: db.entries() == 300, "the events to be parked")
        relay.run("resume", config=config)
    receiver.wait_for(1)
    wait_until(lambda: db.entries() >= 300 - 64, "the stream's tail to be parked")
    first.kill()

    receiver.released.set()
    relay.start(config=config)
    db.wait_processed()
    receiver.assert_in_order(keys=1)


def test_a_silent_receivers_large_events_do_not_starve_other_waiting_events(relay, db, receiver, cleanup):
    silent = cleanup.enter_context(Receiver())
    silent.answer = lambda request: Answer() if len(silent.requests) == 1 else silent.hold(request)
    config = routes(http_route(silent.url, "silent", "silent", timeout="5m"), http_route(receiver.url))
    db.insert_many(200, "silent", keys=200, size=100_000)
    relay.run("pause", "--destination", "erp", config=config)
    relay.start({"publisher.workers": 1, "publisher.max_in_flight": "2MB"}, config=config)
    wait_until(lambda: db.entries() > 180, "the large events to be parked")
    db.insert_many(100, "hook", keys=100)
    wait_until(lambda: db.entries(where="event_type = 'hook'") == 100, "the others to be parked")

    relay.run("resume", config=config)
    receiver.wait_for(100)
    silent.released.set()


def test_a_response_that_quotes_the_payload_stays_out_of_the_log(relay, db, receiver):
    receiver.answer = lambda request: Answer(500, request.body)
    config = routes(http_route(receiver.url, max_attempts=2))
    events = [db.insert("hook", f"key-{n}", {"card": "confidential"}) for n in range(5)]
    instance = relay.start(config=config)
    instance.wait_log("alarm failed_events is firing.*HTTP 500")
    instance.stop()

    assert "confidential" in db.row(events[0])["error_message"]
    assert "confidential" not in instance.log
    assert "confidential" not in relay.run("run", "--drain", config=config, expect=1).stderr


@pytest.mark.parametrize("delivery", MODES)
def test_an_event_for_a_topic_that_is_named_like_an_http_route_fails_alone(relay, db, receiver, delivery):
    stray = db.insert("erp", "one")
    db.insert("hook", "other")
    settings = {"publisher.delivery": delivery, "retry.max_attempts": 1}
    relay.drain(settings, config=routes(http_route(receiver.url)), expect=1)

    assert "name of an HTTP route" in db.row(stray)["error_message"]
    assert len(receiver.accepted) == 1
