"""Every trial, by scenario, the most telling first. A scenario's trials take turns, round after round."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial

from support.debezium import TUNED

from . import avro, commits, company, drains, events, latencies, lives, routes
from .events import APPEND_ONLY, OWN, UNSTAMPED, Table
from .rig import Rig, Sample, Sizes, hold_insert, hold_snapshot

ALONE_AND_DELETING = {"publisher.distributed": False, "retention.processed": "0s"}

# Rounds that do not count. In them the JVMs compile their code for that load, which takes a core. For
# drains they are warmed before the first round.
WARM_UP_ROUNDS = {"latency": 1}

# The three modes: what each adds to a trial's name, its label, and its table.
MODES = [
    ("", "outbox, defaults", OWN),
    ("-unstamped", "outbox, `stamp_rows = false`", UNSTAMPED),
    ("-append-only", "outbox, append-only", APPEND_ONLY),
]

# What a trial's twin, which runs the released program, has after its name.
RELEASE = "@release"
WITHOUT_TWIN = [
    "*/debezium*",
    "*/floor",
    "*/textbook",
    "commits/classic",
    "many/*",
    "routes/two-hundred",
    "routes/fan-out",
    "routes/batch",
    "routes/orders",
    "routes/avro",
    "*-unstamped",
    "*-append-only",
]


@dataclass(frozen=True)
class Trial:
    name: str
    label: str
    run: Callable[[Rig], Sample | list[Sample]]
    rounds_factor: float = 1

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


def in_modes(
    name: str,
    run: Callable[..., Sample | list[Sample]],
    condition: str = "",
    without: Table | None = None,
    rounds_factor: float = 1,
) -> list[Trial]:
    return [
        Trial(
            name + suffix,
            f"{condition}{label.removeprefix('outbox')}" if condition else label,
            partial(run, table=table),
            rounds_factor,
        )
        for suffix, label, table in MODES
        if table is not without
    ]


def own_trials(sizes: Sizes) -> list[Trial]:
    many, few = sizes.events, sizes.few_events
    drain = partial(drains.outbox, count=few)
    held_back = partial(drains.held_back, count=few)
    return [
        *in_modes("drain/outbox", partial(drain, count=many)),
        Trial("drain/debezium", "Debezium, tuned", lambda rig: drains.peer(rig, many, TUNED)),
        Trial("drain/textbook", "Textbook relay", lambda rig: drains.textbook(rig, few)),
        Trial("drain/debezium-defaults", "Debezium, defaults", lambda rig: drains.peer(rig, few, {})),
        *in_modes("latency/outbox", latencies.outbox),
        Trial("latency/debezium", "Debezium, tuned", latencies.peer),
        Trial(
            "latency/snapshot",
            f"outbox, {few:,} rows past an old snapshot",
            lambda rig: latencies.under_old_snapshot(rig, few),
        ),
        *in_modes("life/outbox", lives.outbox, rounds_factor=1 / 3),
        Trial("life/debezium", "Debezium, deleting at once", partial(lives.peer, deletes_at_once=True)),
        Trial("life/debezium-job", "Debezium, with a job", partial(lives.peer, deletes_at_once=False)),
        *in_modes("modes/plain", drain, "A small backlog"),
        *in_modes("modes/exactly-once", partial(drains.exactly_once, count=few), "Exactly once", UNSTAMPED),
        *in_modes("modes/hot-key", partial(drain, keys=1), "One hot key", UNSTAMPED),
        *in_modes("modes/snapshot", partial(held_back, hold=hold_snapshot), "An old snapshot"),
        *in_modes("modes/open-insert", partial(held_back, hold=hold_insert), "An open insert"),
        Trial("modes/alone", "Alone and deleting", partial(drain, settings=ALONE_AND_DELETING)),
        Trial("modes/mapped", "A mapped table", partial(drain, table=events.MAPPED)),
        Trial(
            "modes/mapped-index",
            "The same, with its own index of pending rows",
            partial(drain, table=events.MAPPED_WITH_INDEX),
        ),
        Trial("modes/purging", "Purging under way", partial(drains.while_purging, count=few)),
        Trial("modes/floor", "SQL floor, no broker", partial(drains.sql_floor, count=few)),
        Trial(
            "modes/history",
            f"Behind {sizes.history:,} processed rows",
            partial(drains.after_history, count=few, processed=sizes.history),
        ),
        Trial("routes/one", "One route", partial(routes.one, count=2 * few)),
        Trial("routes/two-hundred", f"{routes.MANY} routes", partial(routes.many, count=2 * few)),
        Trial("routes/fan-out", "Two topics", partial(routes.fan_out, count=2 * few)),
        Trial(
            "routes/batch",
            f"One key, `batch = {routes.BATCH}`, a receiver that takes {routes.RECEIVER_SECONDS * 1000:g} ms",
            partial(routes.batch, count=few // 5),
        ),
        Trial("routes/orders", "One route, nested JSON", partial(avro.plain, count=2 * few)),
        Trial("routes/avro", "The same as Avro", partial(avro.encoded, count=2 * few)),
        Trial("idle/outbox", "outbox, defaults", latencies.after_quiet),
        Trial(
            "idle/outbox-append-only",
            "outbox, append-only",
            partial(latencies.after_quiet, table=APPEND_ONLY),
        ),
        Trial("many/one", "One database", partial(company.outboxes, databases=1), 1 / 3),
        Trial("many/ten", "Ten databases", partial(company.outboxes, databases=10), 1 / 3),
        *in_modes("commits/own", commits.commit_rate, "Our table", UNSTAMPED, rounds_factor=3),
        Trial("commits/classic", "A classic table", partial(commits.commit_rate, table=events.CLASSIC)),
    ]
