"""Waiting on conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(condition: Callable[[], T | None], what: str = "", timeout: float = 60) -> T:
    """Returns the condition's first true value, or fails at the deadline."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s in vain for {what or 'a condition'}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.2)
    return value


def stays(condition: Callable[[], object], what: str = "", seconds: float = 1.0) -> None:
    """Fails unless the condition is true now and for the given time."""
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)
    raise AssertionError(f"no longer true: {what or 'a condition'}")
