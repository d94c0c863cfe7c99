"""Compares what writers did with what the topics hold. It knows nothing of the publisher or its tables."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Written:
    """One INSERT, for one of its destinations. The ticks come from one counter that all writers share."""

    id: str
    topic: str
    key: bytes | None
    value: bytes
    transaction: int
    inserted: int  # drawn before the INSERT was sent
    committed: bool = True
    confirmed: float = math.inf  # drawn after COMMIT answered; never, if the answer was lost
    ordered: bool = True


@dataclass(frozen=True)
class Arrival:
    id: str
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None


@dataclass
class Verdict:
    """The ids of the events that broke each promise."""

    lost: list[str] = field(default_factory=list)
    phantom: list[str] = field(default_factory=list)
    out_of_order: list[str] = field(default_factory=list)
    duplicate: list[str] = field(default_factory=list)


def check(written: Iterable[Written], arrivals: Iterable[Arrival]) -> Verdict:
    owed = {(event.id, event.topic): event for event in written if event.committed}
    verdict = Verdict()
    seen: set[tuple[str, str]] = set()
    streams: dict[tuple[str, bytes], list[tuple[int, Written]]] = defaultdict(list)

    for arrival in sorted(arrivals, key=lambda a: (a.topic, a.partition, a.offset)):
        event = owed.get((arrival.id, arrival.topic))
        if not event or (event.key, event.value) != (arrival.key, arrival.value):
            verdict.phantom.append(arrival.id)
        elif (event.id, event.topic) in seen:
            verdict.duplicate.append(event.id)
        else:
            seen.add((event.id, event.topic))
            if event.key is not None and event.ordered:
                streams[event.topic, event.key].append((arrival.partition, event))

    verdict.lost = [id_ for id_, topic in owed if (id_, topic) not in seen]
    for stream in streams.values():
        verdict.out_of_order += _overtaken(stream)
    return verdict


def _overtaken(stream: list[tuple[int, Written]]) -> list[str]:
    """Events that first arrived after one they must precede, or on another partition than their stream."""
    home = stream[0][0]
    latest = -1
    latest_in: dict[int, int] = defaultdict(lambda: -1)
    late = []

    for partition, event in stream:
        if partition != home or event.confirmed < latest or event.inserted < latest_in[event.transaction]:
            late.append(event.id)
        latest = max(latest, event.inserted)
        latest_in[event.transaction] = max(latest_in[event.transaction], event.inserted)
    return late
