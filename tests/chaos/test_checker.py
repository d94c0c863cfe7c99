"""The checker catches each broken promise, and nothing that is allowed."""

import math
from dataclasses import replace

import pytest

from chaos.checker import Arrival, Verdict, Written, check


def written(id_: str, transaction: int, inserted: int, confirmed: float) -> Written:
    return Written(id_, "orders", b"key", id_.encode(), transaction, inserted, confirmed=confirmed)


A = written("a", transaction=1, inserted=1, confirmed=2)
B = written("b", transaction=2, inserted=3, confirmed=5)
C = written("c", transaction=2, inserted=4, confirmed=5)


def log(*events: Written) -> list[Arrival]:
    return [Arrival(e.id, e.topic, 0, offset, e.key, e.value) for offset, e in enumerate(events)]


def test_a_faithful_topic_passes_in_whatever_order_it_was_read() -> None:
    assert check([A, B, C], reversed(log(A, B, C))) == Verdict()


def test_a_lost_event_is_caught() -> None:
    assert check([A, B, C], log(A, C)) == Verdict(lost=["b"])


def test_each_destination_of_an_event_is_owed_it_once_and_in_order() -> None:
    a, b = replace(A, topic="audit"), replace(B, topic="audit")
    assert check([A, B, a, b], log(A, B, a, b)) == Verdict()
    assert check([A, B, a, b], log(A, B, B, a)) == Verdict(lost=["b"], duplicate=["b"])
    assert check([A, B, a, b], log(A, B, b, a)) == Verdict(out_of_order=["a"])


def test_a_rolled_back_or_unknown_event_is_a_phantom() -> None:
    assert check([A, replace(B, committed=False)], log(A, B, C)) == Verdict(phantom=["b", "c"])


@pytest.mark.parametrize("altered", [replace(A, value=b"x"), replace(A, key=None), replace(A, topic="other")])
def test_an_altered_event_is_a_phantom_and_the_real_one_lost(altered: Written) -> None:
    assert check([A], log(altered)) == Verdict(lost=["a"], phantom=["a"])


def test_overtaking_an_earlier_commit_is_caught() -> None:
    assert check([A, B, C], log(B, C, A)) == Verdict(out_of_order=["a"])


def test_overtaking_within_a_transaction_is_caught() -> None:
    assert check([A, B, C], log(A, C, B)) == Verdict(out_of_order=["b"])


def test_a_stream_that_spans_partitions_is_out_of_order() -> None:
    first, second = log(A, B)
    assert check([A, B], [first, replace(second, partition=1)]) == Verdict(out_of_order=["b"])


def test_a_duplicate_is_caught_and_is_no_breach_of_order() -> None:
    assert check([A, B, C], log(A, B, A, C)) == Verdict(duplicate=["a"])


@pytest.mark.parametrize(
    "slow", [replace(A, confirmed=9), replace(A, confirmed=math.inf), replace(A, ordered=False)]
)
def test_events_without_a_promised_order_may_arrive_late(slow: Written) -> None:
    assert check([slow, B, C], log(B, C, slow)) == Verdict()
