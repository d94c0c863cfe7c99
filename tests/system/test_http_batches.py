"""Several events in one request: what it holds, and what a failed one costs."""

import base64
import json
import signal
import threading
from collections import Counter
from decimal import Decimal

import pytest
from cloudevents.core.formats.json import JSONFormat
from standardwebhooks import Webhook

from support import stays, wait_until
from support.receiver import Answer, http_route, routes

NUMBERS = '{"big": 123456789012345678901234567890, "price": 19.990}'


@pytest.fixture
def relay(new_outbox, db):
    runner = new_outbox(db)
    runner.settings |= {"publisher.workers": 1, "retry.backoff": "50ms", "retry.max_backoff": "200ms"}
    return runner


def batched(receiver, batch=100, **members):
    return routes(http_route(receiver.url, batch=batch, **members))


def numbers_in(*requests):
    return [element["payload"]["n"] for request in requests for element in request.json()]


def assert_in_order(receiver, keys):
    arrived = numbers_in(*receiver.accepted)
    for key in range(keys):
        own = [number for number in arrived if number % keys == key]
        assert own == sorted(set(own))


def charged(db):
    return dict(db.sql(f"SELECT (payload->'n')::int, retry_count FROM {db.events} WHERE retry_count > 0"))


def test_an_element_tells_what_a_request_of_its_own_would(relay, db, receiver):
    headers = {"tenant": 'a"\r\nż', "correlation_id": "c", "private": "p"}
    ids = [
        db.insert("hook", "a", NUMBERS, headers=headers),
        db.insert("hook", "a", None, payload_bytes=bytes(range(256))),
        db.insert("hook", "a", None, payload_bytes=b'[1],{"id":"forged"}'),
        db.insert("hook", "a", "null"),
        db.insert("hook", "a", None),
    ]

    relay.drain(config=batched(receiver, pass_headers=["tenant", "correlation_id"], headers=["X-Key=k"]))

    [request] = receiver.requests
    elements = json.loads(request.body, parse_float=Decimal)
    assert NUMBERS.encode() in request.body
    assert [(element.pop("id"), element.pop("event_type")) for element in elements] == [
        (i, "hook") for i in ids
    ]
    assert all(element.pop("created_at").endswith("Z") for element in elements)
    as_json, as_bytes = {"content_type": "application/json"}, {"content_type": "application/octet-stream"}
    assert elements == [
        {
            "headers": {"tenant": headers["tenant"], "correlation_id": "c"},
            "payload": json.loads(NUMBERS, parse_float=Decimal),
            **as_json,
        },
        {"headers": {}, "payload_base64": base64.b64encode(bytes(range(256))).decode(), **as_bytes},
        {"headers": {}, "payload_base64": base64.b64encode(b'[1],{"id":"forged"}').decode(), **as_bytes},
        {"headers": {}, "payload": None, **as_json},
        {"headers": {}},
    ]
    assert (request.headers["content-type"], request.headers["x-key"]) == ("application/json", "k")
    assert not {"id", "event_type", "tenant", "correlation_id"} & set(request.headers)
    assert request.body.count(b"correlation_id") == 1


@pytest.mark.parametrize("form", ["cloudevents", "cloudevents-structured"])
def test_a_cloudevents_batch_is_read_by_the_sdk(relay, db, receiver, form):
    headers = {"X-Tenant": "7", "x_tenant": "8", "Source": "forged", "data": "forged"}
    first = db.insert("hook", "a", {"total": 7}, headers=headers)
    second = db.insert("hook", "a", None, payload_bytes=b"<a/>")

    relay.drain(
        config=batched(
            receiver, format=form, source="/shop", pass_headers=[*headers], content_type="text/xml"
        )
    )

    [request] = receiver.requests
    events = [JSONFormat().read(None, json.dumps(element)) for element in request.json()]
    assert request.headers["content-type"] == "application/cloudevents-batch+json; charset=UTF-8"
    assert [(e.get_id(), e.get_source(), e.get_datacontenttype(), e.get_data()) for e in events] == [
        (first, "/shop", "application/json", {"total": 7}),
        (second, "/shop", "text/xml", b"<a/>"),
    ]
    assert events[0].get_extension("xtenant") == "7"
    assert b"forged" not in request.body


def test_a_batch_is_signed_and_named_after_its_events(relay, db, receiver):
    secret = "whsec_" + base64.b64encode(b"a key of twenty-four byte").decode()
    db.insert_many(4, "hook", keys=1)
    relay.drain(config=batched(receiver, 2, signing_secret=secret))
    db.sql("UPDATE outbox_messages SET status = 0 WHERE (payload->'n')::int <= 3")

    relay.drain(config=batched(receiver, 2, signing_secret=secret))

    for request in receiver.requests:
        Webhook(secret).verify(request.body, request.headers)
        assert request.headers["webhook-id"] == request.id
    assert [numbers_in(request) for request in receiver.requests] == [[1, 2], [3, 4], [1, 2], [3]]
    first, second, again, part = (request.id for request in receiver.requests)
    assert first == again
    assert len({first, second, part}) == 3


@pytest.mark.kinds
@pytest.mark.concurrent
@pytest.mark.parametrize("keys", [1, 37])
def test_batches_keep_order_with_one_request_of_a_stream_under_way(relay, db, receiver, keys):
    under_way, overlaps, lock = Counter(), [], threading.Lock()

    def answer(request):
        own = {number % keys for number in numbers_in(request)}
        with lock:
            overlaps.extend(key for key in own if under_way[key])
            under_way.update(own)
        receiver.released.wait(0.005)
        with lock:
            under_way.subtract(own)
        return Answer()

    receiver.answer = answer
    db.insert_many(3000, "hook", keys=keys)

    relay.drain({"publisher.workers": 2}, config=batched(receiver, 50))

    assert not overlaps
    assert sorted(numbers_in(*receiver.requests)) == list(range(1, 3001))
    assert_in_order(receiver, keys)
    assert max(len(request.json()) for request in receiver.requests) <= 50
    assert len(receiver.requests) < 300


def test_a_request_has_at_most_a_megabyte_unless_one_event_has_more(relay, db, receiver):
    db.insert_many(10, "hook", keys=1, size=200_000)
    db.insert_many(1, "hook", keys=1, size=1_500_000)
    db.insert_many(10, "hook", keys=1)

    relay.drain(
        {"publisher.max_event_size": "2MB", "publisher.max_in_flight": "64MB"}, config=batched(receiver)
    )

    assert numbers_in(*receiver.requests) == list(range(1, 22))
    assert [numbers_in(request) for request in receiver.requests if len(request.body) > 1_000_000] == [[11]]


@pytest.mark.kinds
@pytest.mark.parametrize("refusal", [Answer(422), Answer(500), Answer(403), None], ids=str)
def test_a_bad_event_is_singled_out_and_holds_only_its_stream(relay, db, receiver, refusal):
    receiver.answer = lambda request: refusal if 42 in numbers_in(request) else Answer()
    db.insert_many(100, "hook", keys=4)

    relay.drain(config=batched(receiver, max_attempts=2), expect=1)

    assert charged(db) == {42: 2}
    assert sorted(numbers_in(*receiver.accepted)) == [n for n in range(1, 101) if n < 42 or n % 4 != 42 % 4]
    assert_in_order(receiver, 4)
    assert numbers_in([request for request in receiver.requests if 42 in numbers_in(request)][-1]) == [42]
    assert len(receiver.requests) < 40


def test_a_stream_that_may_go_on_loses_only_its_bad_events(relay, db, receiver):
    bad = {1, 2, 77, 250}
    receiver.answer = lambda request: Answer(400, b"bad") if bad & set(numbers_in(request)) else Answer()
    db.insert_many(250, "hook", keys=1)

    relay.drain(config=batched(receiver, max_attempts=1, on_failure="continue"), expect=1)

    assert numbers_in(*receiver.accepted) == [n for n in range(1, 251) if n not in bad]
    assert charged(db) == dict.fromkeys(bad, 1)
    assert db.count("error_message = 'HTTP 400: bad'") == 4


@pytest.mark.parametrize("refusal", [Answer(413), Answer(504)], ids=str)
def test_a_receiver_that_cannot_take_so_many_gets_smaller_batches_at_no_cost(relay, db, receiver, refusal):
    receiver.answer = lambda request: refusal if len(request.json()) > 30 else Answer()
    db.insert_many(300, "hook", keys=1)

    relay.drain(config=batched(receiver, max_attempts=1))

    assert numbers_in(*receiver.accepted) == list(range(1, 301))
    assert len(receiver.accepted) < 50


@pytest.mark.parametrize("refusal", [Answer(503), Answer(502), Answer(401), None], ids=str)
def test_a_receiver_that_is_down_is_probed_and_not_split_for(relay, db, receiver, refusal):
    receiver.answer = lambda _: refusal
    db.insert_many(100, "hook", keys=100)
    relay.start(config=batched(receiver))
    failed = receiver.wait_for(10)

    receiver.answer = lambda _: Answer()
    db.wait_processed()

    sizes = [len(request.json()) for request in failed]
    assert all(size == 1 or size > 90 for size in sizes)
    assert sizes[-2:] == [1, 1]
    assert sum(charged(db).values()) <= len(receiver.requests) - len(receiver.accepted)
    assert sorted(numbers_in(*receiver.accepted)) == list(range(1, 101))


def test_a_receiver_that_asks_to_wait_gets_nothing_and_its_answer_is_not_kept(relay, db, receiver):
    receiver.answer = lambda _: Answer(429, b"quoted payloads", {"Retry-After": "3600"})
    db.insert_many(100, "hook", keys=10)

    relay.start(config=batched(receiver))

    wait_until(lambda: "HTTP 429" in relay.run("status", expect=None).stdout, "the cause")
    stays(lambda: len(receiver.requests) == 1, "one request")
    assert not charged(db)
    assert "quoted" not in str(db.sql("SELECT cause FROM outbox_messages_lanes"))


@pytest.mark.concurrent
def test_a_stop_ends_a_long_split_and_the_next_instance_goes_on_in_order(relay, db, receiver):
    def answer(request):
        receiver.released.wait(0.3)
        return Answer(413 if len(request.json()) > 1 else 200)

    receiver.answer = answer
    db.insert_many(100, "hook", keys=1)
    instance = relay.start(config=batched(receiver))
    receiver.wait_for(7)

    instance.stop()

    assert db.count("locked_by IS NOT NULL") == 0
    assert db.count("status = 1") == len(receiver.accepted) < 100
    receiver.released.set()
    relay.drain(config=batched(receiver))
    assert numbers_in(*receiver.accepted) == list(range(1, 101))
    assert not charged(db)


@pytest.mark.concurrent
def test_a_batch_that_is_refused_late_in_a_stop_is_not_split(relay, db, receiver):
    def answer(_):
        receiver.released.wait(60)
        return Answer(413)

    receiver.answer = answer
    db.insert_many(100, "hook", keys=1)
    instance = relay.start(config=batched(receiver))
    receiver.wait_for(1)

    # A stop takes back after two seconds what has not left, and gives up the rest after seven.
    instance.signal(signal.SIGTERM)
    instance.wait_log("stopping")
    receiver.released.wait(4.5)
    receiver.released.set()
    instance.wait()

    assert len(receiver.requests) == 1
    assert db.count("status = 0 AND retry_count = 0") == 100


def test_a_batch_is_one_branch_and_its_bad_event_a_dead_letter(outbox, db, kafka, receiver):
    audit, dead = kafka.topic(), kafka.topic()
    receiver.answer = lambda request: Answer(422 if 42 in numbers_in(request) else 200)
    db.insert_many(100, "hook", keys=1)
    hook = http_route(
        receiver.url, batch=100, max_attempts=1, dead_letter_topic=dead, headers=["X-Key=secret"]
    )

    outbox.drain(config=routes(f'{{ event_type = "hook"; topic = "{audit}"; continue = true; }}', hook))

    assert numbers_in(*receiver.accepted) == [n for n in range(1, 101) if n != 42]
    assert [message.json()["n"] for message in kafka.read(audit)] == list(range(1, 101))
    [letter] = kafka.read(dead)
    assert letter.json()["n"] == 42
    assert "X-Key" not in letter.headers
