"""Every trial, by scenario, the most telling first. A scenario's trials take turns, round after round."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from support.debezium import TUNED

from . import commits, drains, events, latencies
from .rig import Rig, Sample, Sizes

ALONE_AND_DELETING = {"publisher.distributed": False, "retention.processed": "0s"}

# Rounds that do not count. In them the JVMs compile their code for that load, which takes a core.
WARM_UP_ROUNDS = {"drain": 1, "latency": 2}

# What a trial's twin, which runs the released program, has after its name.
RELEASE = "@release"
WITHOUT_TWIN = ["*/debezium*", "*/floor", "*/textbook", "commits/classic", "modes/small", "history/none"]


@dataclass(frozen=True)
class Trial:
    name: str
    label: str
    run: Callable[[Rig], Sample | list[Sample]]
    rounds_factor: int = 1

    @property
    def scenario(self) -> str:
        return self.name.partition("/")[0]

    def twins(self) -> list["Trial"]:
        def run(rig: Rig) -> Sample | list[Sample]:
            with rig.with_release():
                return self.run(rig)

        alone = any(fnmatch(self.name, pattern) for pattern in WITHOUT_TWIN)
        return [self] if alone else [self, replace(self, name=self.name + RELEASE, run=run)]


def all_trials(sizes: Sizes) -> list[Trial]:
    return [twin for trial in own_trials(sizes) for twin in trial.twins()]


def own_trials(sizes: Sizes) -> list[Trial]:
    many, some, few = sizes.events, sizes.some_events, sizes.few_events
    return [
        Trial("drain/outbox", "outbox, defaults", lambda rig: drains.outbox(rig, many)),
        Trial("drain/debezium", "Debezium, tuned", lambda rig: drains.peer(rig, many, TUNED)),
        Trial("drain/floor", "SQL floor, no broker", lambda rig: drains.sql_floor(rig, many)),
        Trial(
            "drain/alone",
            "outbox, alone and deleting",
            lambda rig: drains.outbox(rig, many, ALONE_AND_DELETING),
        ),
        Trial("drain/textbook", "Textbook relay", lambda rig: drains.textbook(rig, few)),
        Trial("drain/debezium-defaults", "Debezium, defaults", lambda rig: drains.peer(rig, few, {})),
        Trial("latency/outbox", "outbox, defaults", latencies.outbox),
        Trial("latency/debezium", "Debezium, tuned", latencies.peer),
        Trial(
            "latency/snapshot",
            f"outbox, {few:,} rows past an old snapshot",
            lambda rig: latencies.under_old_snapshot(rig, few),
        ),
        Trial("modes/plain", "Defaults", lambda rig: drains.outbox(rig, some)),
        Trial("modes/small", "Defaults, a small backlog", lambda rig: drains.outbox(rig, few)),
        Trial("modes/exactly-once", "Exactly once", lambda rig: drains.exactly_once(rig, some)),
        Trial("modes/hot-key", "One hot key", lambda rig: drains.outbox(rig, some, keys=1)),
        Trial("modes/mapped", "A mapped table", lambda rig: drains.outbox(rig, some, table=events.MAPPED)),
        Trial(
            "modes/mapped-index",
            "The same, with its own index of pending rows",
            lambda rig: drains.outbox(rig, some, table=events.MAPPED_WITH_INDEX),
        ),
        Trial(
            "modes/snapshot", "An old snapshot held open", lambda rig: drains.under_old_snapshot(rig, some)
        ),
        Trial("modes/purging", "Purging under way", lambda rig: drains.while_purging(rig, some)),
        Trial("idle/outbox", "outbox, defaults", latencies.after_quiet),
        Trial("commits/own", "Our table", lambda rig: commits.commit_rate(rig, events.OWN), 4),
        Trial("commits/classic", "A classic table", lambda rig: commits.commit_rate(rig, events.CLASSIC), 4),
        Trial("history/none", "No processed rows at first", lambda rig: drains.after_history(rig, some, 0)),
        Trial(
            "history/long",
            f"{sizes.history:,} processed rows",
            lambda rig: drains.after_history(rig, some, sizes.history),
        ),
    ]
