"""What must hold after every test: nothing lost, nothing invented, and every stream in order."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .database import Database
from .kafka import Kafka, Message

# Another producer's open transaction hides committed events from a read_committed consumer until it ends.
PATIENCE_SECONDS = 20


@dataclass(frozen=True)
class Delivery:
    messages: list[Message]
    duplicates: int


def first_arrivals(messages: Sequence[Message]) -> dict[str | None, Message]:
    """Each event's first message. Fails if a repeat on the same topic differs from it."""
    firsts: dict[str | None, Message] = {}
    for message in messages:
        first = firsts.setdefault(message.id, message)
        if first.topic == message.topic:
            assert (first.key, first.value) == (message.key, message.value), f"{message} differs from {first}"
    return firsts


def check_order(firsts: Mapping[str | None, Message], ranks: Mapping[str, tuple[bool, int]]) -> None:
    """A rank is (numbered by the test, number); only ranks of one kind are compared."""
    latest: dict[tuple[str, bytes, bool], tuple[int, Message]] = {}
    for event_id, message in firsts.items():
        if message.key is None or event_id is None or event_id not in ranks:
            continue
        numbered, rank = ranks[event_id]
        stream = (message.topic, message.key, numbered)
        earlier_rank, earlier = latest.get(stream, (rank, message))
        assert earlier.partition == message.partition, f"a stream spans partitions: {earlier} and {message}"
        assert earlier_rank <= rank, f"out of order: {earlier} arrived before {message}"
        latest[stream] = rank, message


def _read_with(kafka: Kafka, topics: Collection[str], expected: set[str]) -> list[Message]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        messages = [message for topic in topics for message in kafka.read(topic)]
        lost = expected - {message.id for message in messages}
        if not lost:
            return messages
        assert time.monotonic() < deadline, f"{len(lost)} processed rows are lost, such as {min(lost)}"
        time.sleep(0.5)


def verify(
    db: Database, kafka: Kafka, topics: Collection[str], *, duplicates: bool, ordered: bool, table: str
) -> Delivery:
    """Compares the table with the topics, or with all that the test created."""
    table = db.state_of(table)
    named = "published_topic = ANY (%s)" if topics else "(published_topic IS NOT NULL OR outbox_seq <> 0)"
    processed = db.sql(
        f"SELECT id::text FROM {table} WHERE status = 1 AND {named}", [list(topics)] if topics else None
    )
    messages = _read_with(kafka, topics or kafka.topics, {row[0] for row in processed})
    firsts = first_arrivals(messages)

    rows = db.sql(
        f"""SELECT id::text, deliver_at IS NULL, outbox_seq,
                   CASE WHEN payload->>'n' ~ '^[0-9]{{1,18}}$' THEN (payload->>'n')::bigint END
            FROM {table}"""
    )
    phantoms = firsts.keys() - {row[0] for row in rows}
    assert not phantoms, f"{len(phantoms)} messages have no row, such as {firsts[phantoms.pop()]}"
    if ordered:
        # A delayed event joins its stream when it is due, so it has no rank.
        ranks = {key: (n is not None, seq if n is None else n) for key, ranked, seq, n in rows if ranked}
        check_order(firsts, ranks)

    repeats = len(messages) - len(firsts)
    assert duplicates or not repeats, f"{repeats} duplicates"
    return Delivery(messages, repeats)
