"""One short seed in each mode. The append-only table has a neighbour, so that sharing is struck too."""

from collections.abc import Callable
from pathlib import Path

import pytest

from chaos.run import run
from chaos.world import open_world


@pytest.mark.concurrent
@pytest.mark.kinds("stamped", "append-only")
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_random_faults_break_no_promise(
    delivery: str, table_kind: str, tmp_path: Path, size: Callable[[int, int], int]
) -> None:
    with open_world(tmp_path, delivery, table_kind, table_kind == "append-only") as world:
        report = run(world, seed=1, count=size(30, 300))
    assert report.committed > 100
    assert report.rolled_back > 0
    assert not report.broken(delivery)


@pytest.mark.parametrize(
    ("delivery", "kind"), [("at-least-once", "append-only"), ("exactly-once", "stamped")]
)
def test_random_faults_break_no_promise_to_any_destination(
    delivery: str, kind: str, tmp_path: Path, size: Callable[[int, int], int]
) -> None:
    with open_world(tmp_path, delivery, kind, fans_out=True) as world:
        report = run(world, seed=2, count=size(30, 300))
    assert report.committed > 100
    assert not report.broken(delivery)
