"""What routing costs: the same backlog through one route, through many, to two topics, and in batches."""

import time
from collections.abc import Sequence
from dataclasses import replace

from support import Database
from support.receiver import Answer, Receiver, Request, http_route, routes

from .drains import Meter, verified_rate
from .events import OWN
from .rig import Rig, Sample

MANY = 200
LATE = 20  # the last so many routes take the events
BATCH = 100
RECEIVER_SECONDS = 0.05

SPREAD = replace(
    OWN,
    values=OWN.values.replace("'order.created'", f"'order.' || {MANY - LATE} + mod(i, {LATE}) || '.created'"),
)


def to_topic(topic: str, event_type: str = "order.*", more: str = "") -> str:
    return f'{{ event_type = "{event_type}"; topic = "{topic}"; {more} }}'


def drain(rig: Rig, db: Database, count: int, members: Sequence[str]) -> Sample:
    with rig.outbox(db) as program:
        meter = Meter(db, count)
        instance = program.start(config=routes(*members), args=("run", "--drain"))
        used = meter.follow(instance.pid)
        instance.wait()
    return used


def one(rig: Rig, count: int) -> Sample:
    with rig.backlog(SPREAD, count) as db, rig.topic() as topic:
        return drain(rig, db, count, [to_topic(topic)]) | verified_rate(rig, topic, count)


def many(rig: Rig, count: int) -> Sample:
    """All name one topic, so that only the routing differs from one()."""
    with rig.backlog(SPREAD, count) as db, rig.topic() as topic:
        members = [to_topic(topic, f"order.{number}.*") for number in range(MANY)]
        return drain(rig, db, count, members) | verified_rate(rig, topic, count)


def fan_out(rig: Rig, count: int) -> Sample:
    """The rate is that of the slower topic."""
    with rig.backlog(SPREAD, count) as db, rig.topic() as first, rig.topic() as second:
        used = drain(rig, db, count, [to_topic(first, more="continue = true;"), to_topic(second)])
        return used | {"rate": min(verified_rate(rig, topic, count)["rate"] for topic in (first, second))}


def batch(rig: Rig, count: int) -> Sample:
    """From the first request to the last answer. Fails unless each event came once, and in order."""

    def answer(_: Request) -> Answer:
        time.sleep(RECEIVER_SECONDS)
        return Answer(204)

    with rig.backlog(SPREAD, count, keys=1) as db, Receiver() as receiver:
        receiver.answer = answer
        used = drain(rig, db, count, [http_route(receiver.url, "order.*", batch=BATCH)])
    requests = receiver.requests
    if [int(each["payload"]["n"]) for request in requests for each in request.json()] != list(range(count)):
        raise AssertionError(f"the receiver did not get the {count} events once each and in order")
    return used | {"rate": count / (requests[-1].time + RECEIVER_SECONDS - requests[0].time)}
