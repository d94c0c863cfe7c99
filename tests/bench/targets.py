"""What the product aims for, and whether a run met it."""

from dataclasses import dataclass

from .results import Results


@dataclass(frozen=True)
class Target:
    """A bound on a trial's median, or on its ratio to the median of `against`."""

    label: str
    trial: str
    against: str | None = None
    measure: str = "rate"
    least: float | None = None
    most: float | None = None
    unit: str = "×"

    def value(self, results: Results) -> float | None:
        own = results.median(self.trial, self.measure)
        other = results.median(self.against, self.measure) if self.against else 1
        return own / other if own is not None and other else None

    def row(self, value: float) -> list[str]:
        bound = f"≥ {self.least:g}" if self.most is None else f"≤ {self.most:g}"
        met = (self.least is None or value >= self.least) and (self.most is None or value <= self.most)
        return [self.label, f"{value:.3g}{self.unit}", bound + self.unit, "met" if met else "**missed**"]


DRAIN, PEER, PLAIN = "drain/outbox", "drain/debezium", "modes/plain"
STEADY, STEADY_PEER, IDLE = "latency/outbox", "latency/debezium", "idle/outbox"

TARGETS = [
    Target("Rate, to the SQL floor's", DRAIN, "drain/floor", least=0.8),
    Target("Rate, to the textbook relay's", DRAIN, "drain/textbook", least=3),
    Target("Rate, to tuned Debezium's", DRAIN, PEER, least=1.5),
    Target("The same, alone and deleting", "drain/alone", PEER, least=2),
    Target("Peak memory", DRAIN, measure="peak_mb", most=32, unit=" MB"),
    Target("Peak memory, to Debezium's", DRAIN, PEER, "peak_mb", most=0.1),
    Target("Latency, p50", STEADY, measure="p50_ms", most=5, unit=" ms"),
    Target("Latency, p99", STEADY, measure="p99_ms", most=15, unit=" ms"),
    Target("p50, to Debezium's", STEADY, STEADY_PEER, "p50_ms", most=1),
    Target("p99, to Debezium's", STEADY, STEADY_PEER, "p99_ms", most=1),
    Target("CPU at that rate, to Debezium's", STEADY, STEADY_PEER, "cpu_percent", most=1),
    Target("p50 under an old snapshot", "latency/snapshot", measure="p50_ms", most=5, unit=" ms"),
    Target("p99 under an old snapshot", "latency/snapshot", measure="p99_ms", most=15, unit=" ms"),
    Target("First event after a quiet spell", IDLE, measure="first_ms", most=100, unit=" ms"),
    Target("Idle CPU of relay and backends, of a core", IDLE, measure="cpu_percent", most=1, unit="%"),
    Target("Rate kept in exactly-once", "modes/exactly-once", PLAIN, least=0.7),
    Target("Rate kept with one hot key", "modes/hot-key", PLAIN, least=0.5),
    Target("Rate kept on a mapped table", "modes/mapped", PLAIN, least=0.8),
    Target("Rate kept under an old snapshot", "modes/snapshot", PLAIN, least=0.6),
    Target("Rate kept while purging", "modes/purging", PLAIN, least=0.8),
    Target("Rate kept with ten times the backlog", DRAIN, "modes/small", least=0.8),
    Target("Rate kept with a long history", "history/long", "history/none", least=0.8),
    Target(
        "The application's commit rate, to a classic table's", "commits/own", "commits/classic", least=0.9
    ),
]
