"""Bad events stop their own streams, and no other. Work is counted, never timed."""

import itertools
import threading

import pytest

from support import wait_until
from support.receiver import Answer, http_route, routes
from support.traps import KafkaTrap, Request, delivery_settings, limit_event_size

pytestmark = pytest.mark.kinds("stamped", "append-only")

both_modes = pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])

NOT_UTF8 = {
    "payload": r"convert_from('\x22ff22', 'SQL_ASCII')::jsonb",
    "headers": r"jsonb_build_object('name', convert_from('\xff', 'SQL_ASCII'))",
    "message_key": r"convert_from('\x6bff', 'SQL_ASCII')",
    "event_type": r"convert_from('\x74ff', 'SQL_ASCII')",
}
GOOD = 50


def insert_expressions(db, topic, **expressions):
    columns = {"event_type": "'type'", "topic": f"'{topic}'", "message_key": "'bad'", "payload": "'{}'"}
    columns |= expressions
    query = f"INSERT INTO outbox_messages ({', '.join(columns)}) VALUES ({', '.join(columns.values())})"
    return db.value(f"{query} RETURNING id::text")


def state(db, event):
    return db.sql(f"SELECT status, retry_count FROM {db.events} WHERE id = %s", [event])[0]


def assert_fails_alone(outbox, db, topic, bad, follower, timeout=60):
    """For a table with GOOD events before `bad`. Returns the reason."""
    db.insert_many(GOOD, topic)
    outbox.settings["retry.max_attempts"] = 1
    with outbox.start():
        db.wait_processed(2 * GOOD, timeout)
        wait_until(lambda: state(db, bad) == (2, 1), "the bad event to fail", timeout)
    outbox.drain(expect=1)
    assert state(db, follower) == (0, 0)
    assert len(outbox.verify(duplicates=False).messages) == 2 * GOOD
    return db.value(f"SELECT error_message FROM {db.events} WHERE id = %s", [bad])


@pytest.fixture
def ascii_outbox(postgres, kafka, new_outbox, cleanup):
    """On a database that stores any bytes as text."""
    db = postgres.create_database("ENCODING SQL_ASCII TEMPLATE template0")
    cleanup.callback(postgres.drop_database, db)
    return new_outbox(db, kafka)


@both_modes
@pytest.mark.parametrize("column", NOT_UTF8)
def test_a_row_that_is_not_utf8_fails_alone(ascii_outbox, kafka, column, delivery):
    outbox, db, topic = ascii_outbox, ascii_outbox.db, kafka.topic()
    outbox.settings |= delivery_settings(kafka, delivery)
    db.insert_many(GOOD, topic)
    bad = insert_expressions(db, topic, **{column: NOT_UTF8[column]})
    follower = insert_expressions(db, topic, message_key=NOT_UTF8[column] if "key" in column else "'bad'")

    assert "UTF8" in assert_fails_alone(outbox, db, topic, bad, follower)

    db.sql(f"DELETE FROM outbox_messages{'_aside' * (db.kind == 'append-only')} WHERE id = %s", [bad])
    outbox.drain(expect=None)
    assert state(db, follower) == ((2, 1) if "key" in column else (1, 0))


@pytest.mark.parametrize("column", NOT_UTF8)
def test_an_operator_can_find_and_cancel_a_row_that_is_not_utf8(ascii_outbox, kafka, column):
    outbox, db = ascii_outbox, ascii_outbox.db
    bad = insert_expressions(db, kafka.topic(), **{column: NOT_UTF8[column]})
    outbox.drain({"retry.max_attempts": 1}, expect=1, timeout=60)

    assert "cannot be read" in outbox.run("status", expect=None).stdout
    assert bad in outbox.run("list", "--status", "failed").stdout
    assert "cannot be read" in outbox.run("trace", bad).stdout
    outbox.run("cancel", bad)
    assert state(db, bad)[0] == 3


@pytest.mark.parametrize(
    ("numbers", "reason"),
    [(100, "too large"), pytest.param(8_300, "cannot be read", marks=pytest.mark.long)],
    ids=["13 MB", "more than PostgreSQL can write"],
)
@pytest.mark.parametrize("column", ["payload", "headers"])
def test_a_small_jsonb_whose_text_is_huge_fails_alone(outbox, db, kafka, column, numbers, reason):
    """Each number takes a dozen bytes, and is written with 131,072 digits."""
    topic = kafka.topic()
    huge = f"(SELECT jsonb_build_object('a', jsonb_agg(1e131071)) FROM generate_series(1, {numbers}))"
    db.insert_many(GOOD, topic)
    bad = insert_expressions(db, topic, **{column: huge})
    follower = insert_expressions(db, topic)

    assert reason in assert_fails_alone(outbox, db, topic, bad, follower, timeout=300)


@both_modes
@pytest.mark.parametrize(
    "key", ["k" * 70_000, "€" * 70_000, "k" * 400_000], ids=["ASCII", "three bytes each", "itself too large"]
)
def test_an_oversized_event_with_a_long_key_holds_its_stream(outbox, db, kafka, key, delivery):
    topic = kafka.topic()
    outbox.settings |= delivery_settings(kafka, delivery) | {"publisher.max_event_size": "300kB"}
    db.insert_many(GOOD, topic)
    bad = db.insert(topic, key, {"pad": "x" * 400_000})
    follower = db.insert(topic, key)

    assert "max_event_size" in assert_fails_alone(outbox, db, topic, bad, follower)


@pytest.mark.parametrize("lead", ["", "k"])
def test_a_long_key_holds_its_stream_where_postgresql_would_cut_it_within_a_character(
    ascii_outbox, kafka, lead
):
    outbox, db, topic = ascii_outbox, ascii_outbox.db, kafka.topic()
    outbox.settings["publisher.max_event_size"] = "300kB"
    db.insert_many(GOOD, topic)
    bad = db.insert(topic, lead + "é" * 70_000, {"pad": "x" * 400_000})
    follower = db.insert(topic, lead + "é" * 70_000)

    assert_fails_alone(outbox, db, topic, bad, follower)


# How many of the bad keys' events are written before the good events, and how many after them.
PLACES = {"before": (1, 0), "after": (0, 1), "around": (0.5, 0.5)}


def write_among_bad(db, event_type, bad, place, size):
    """The bad events are those with padding."""
    before, after = (int(bad * share) for share in PLACES[place])
    db.insert_many(before, event_type, keys=bad, size=size, prefix="bad-before-")
    db.insert_many(2 * GOOD, event_type, keys=GOOD)
    db.insert_many(after, event_type, keys=bad, size=size, prefix="bad-after-")


def start_refusing(outbox, receiver, status, before_answer=lambda: None):
    def answer(request):
        before_answer()
        return Answer(status if request.json()["pad"] else 204)

    receiver.answer = answer
    return outbox.start(config=routes(http_route(receiver.url, timeout="10m")))


def refusals_before_success(receiver, which, since=0):
    """The ids of the bad events that came before the first (0) or the last (-1) good one."""
    requests = receiver.requests[since:]
    good = [place for place, request in enumerate(requests) if not request.json()["pad"]]
    return [request.id for request in requests[: good[which]] if request.json()["pad"]]


# So that no count depends on how long the test takes.
NO_RETRIES = {"retry.backoff": "1h"}
BAD = 3_000


# With 503 a receiver says that it is down, so it only gets probes, and those find the middle by chance.
@pytest.mark.parametrize(
    ("place", "status"), [*((place, 500) for place in PLACES), ("before", 503), ("after", 503)]
)
def test_keys_that_a_receiver_refuses_do_not_starve_the_rest(outbox, db, receiver, place, status):
    write_among_bad(db, "hook", BAD, place, size=1)
    outbox.settings |= NO_RETRIES
    start_refusing(outbox, receiver, status)

    db.wait_processed(2 * GOOD)
    refused = refusals_before_success(receiver, -1)
    assert len(refused) == len(set(refused))
    assert db.count("status = 1 AND retry_count = 0") == len(receiver.accepted) == 2 * GOOD
    receiver.assert_in_order(GOOD)


def test_keys_that_get_500_are_tried_many_at_once_and_not_by_probes(outbox, db, receiver):
    """Long after the receiver has come under doubt, it answers only once it has this many requests open."""
    together, turns = threading.Barrier(64), itertools.count()
    db.insert_many(200, "hook", keys=200, size=1)
    outbox.settings |= NO_RETRIES | {"publisher.workers": 1}
    start_refusing(
        outbox, receiver, 500, lambda: 20 <= next(turns) < 20 + together.parties and together.wait(50)
    )

    wait_until(lambda: together.broken or db.count("retry_count = 1") == 200, "each key to be tried", 120)
    assert not together.broken


@pytest.mark.parametrize("place", ["before", "after"])
def test_a_few_probes_find_the_good_events_at_either_end(outbox, db, receiver, place):
    write_among_bad(db, "hook", BAD, place, size=1)
    outbox.settings |= NO_RETRIES | {"publisher.workers": 1}
    outbox.run("pause", "--destination", "erp", config=routes(http_route(receiver.url)))
    start_refusing(outbox, receiver, 503)
    wait_until(lambda: db.entries() == BAD + 2 * GOOD, "the whole backlog to be known")
    outbox.run("resume")

    db.wait_processed(1)
    assert len(refusals_before_success(receiver, 0)) <= 20  # at four a second


def test_events_that_come_later_reach_a_receiver_that_counts_as_down(outbox, db, receiver):
    db.insert_many(BAD, "hook", keys=BAD, size=1, prefix="bad-")
    outbox.settings |= NO_RETRIES
    start_refusing(outbox, receiver, 503).wait_log('events for "erp" are waiting')

    for wave in range(1, 4):
        db.insert_many(GOOD, "hook", keys=GOOD)
        db.wait_processed(wave * GOOD)
    refused = refusals_before_success(receiver, -1)
    assert len(refused) == len(set(refused))
    receiver.assert_in_order(GOOD)


def test_events_that_come_later_pass_the_keys_that_a_receiver_refuses(outbox, db, receiver):
    """Every bad key is always due. The receiver stands still while the good events are written and read."""
    db.insert_many(BAD, "hook", keys=BAD, size=1, prefix="bad-")
    outbox.settings |= {"retry.backoff": "10ms", "retry.max_backoff": "10ms", "publisher.workers": 1}
    receiver.released.set()
    start_refusing(outbox, receiver, 500, receiver.released.wait)
    wait_until(lambda: db.count("retry_count > 0") == BAD, "each bad key to be tried", 120)

    new = "status = 0 AND starts_with(message_key, 'key-')"
    for wave in range(1, 3):
        receiver.released.clear()
        since = len(receiver.requests)
        db.insert_many(GOOD, "hook", keys=GOOD)
        wait_until(lambda: db.count(f"{new} AND locked_by IS NOT NULL") + db.entries(where=new) >= GOOD)
        receiver.released.set()
        db.wait_processed(wave * GOOD)
        # Only what was in memory already, some 1,024 events, goes first.
        assert len(refusals_before_success(receiver, -1, since)) < BAD / 2
    receiver.assert_in_order(GOOD)


@pytest.mark.parametrize("place", PLACES)
def test_keys_that_a_topic_refuses_do_not_cost_the_rest_a_transaction_each(outbox, db, kafka, cleanup, place):
    bad = 500
    topic = kafka.topic()
    limit_event_size(kafka, topic, 20_000)
    write_among_bad(db, topic, bad, place, size=30_000)
    trap = cleanup.enter_context(KafkaTrap(kafka))
    settings = {"kafka.brokers": trap.address} | NO_RETRIES

    with outbox.start(delivery_settings(kafka, "exactly-once") | settings):
        db.wait_processed(2 * GOOD)
        transactions = trap.seen[Request.END_TXN]
    assert transactions < 2 * GOOD
    assert not db.count("message_key LIKE 'key-%' AND retry_count > 0")
    assert len(outbox.verify(duplicates=False).messages) == 2 * GOOD
