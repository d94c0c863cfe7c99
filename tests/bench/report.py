"""A run's results as Markdown."""

import re
from collections.abc import Sequence
from pathlib import Path

from . import company, lives
from .latencies import STEADY_RATE
from .results import Results
from .trials import MODES, RELEASE, own_trials

# For each measure: its heading and its format.
COLUMNS = {
    "events": ("Events", ",.0f"),
    "rate": ("Events/s", ",.0f"),
    "postgres_us": ("PostgreSQL CPU, µs/event", ".1f"),
    "relay_us": ("Relay CPU, µs/event", ".1f"),
    "wal_bytes": ("WAL, bytes/event", ",.0f"),
    "page_bytes": ("Pages written, bytes/event", ",.0f"),
    "disk_mb": ("On disk, MB", ",.0f"),
    "peak_mb": ("Peak memory, MB", ",.0f"),
    "p50_ms": ("p50, ms", ".1f"),
    "p99_ms": ("p99, ms", ".1f"),
    "first_ms": ("First event, ms", ".0f"),
    "outboxes": ("Outboxes", ",.0f"),
    "connections": ("Connections to each", ".0f"),
    "idle_percent": ("Idle, with backends, % of a core", ".1f"),
    "start_s": ("Start, s", ".1f"),
    "backends_mb": ("Its backends' memory, MB", ",.0f"),
    "light_p99_ms": ("p99 at a tenth of that, ms", ",.0f"),
    "quiet_p99_ms": ("p99 beside a flood, ms", ",.0f"),
    "cpu_percent": ("Relay and backends, % of a core", ".1f"),
    "relay_percent": ("Relay, % of a core", ".1f"),
    "backends_percent": ("Its backends, % of a core", ".1f"),
}
DRAINED = ["events", "rate", "postgres_us", "relay_us", "wal_bytes", "peak_mb"]
LIVED = ["postgres_us", "wal_bytes", "page_bytes", "disk_mb", "rate"]
MANY_COSTS = ["outboxes", "connections", "start_s", "peak_mb", "backends_mb", "idle_percent"]
MANY_LATENCIES = ["p50_ms", "p99_ms", "light_p99_ms", "quiet_p99_ms"]
COMPARED = {
    "latency": ["p50_ms", "p99_ms", "backends_percent"],
    "life": ["postgres_us", "wal_bytes"],
    "idle": ["first_ms", "cpu_percent"],
}
PEERS = {"commits": "commits/classic"}  # else the scenario's Debezium
LOAD = ["relay_percent", "backends_percent"]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(headings) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, rule, *rows])


def _cell(results: Results, trial: str, measure: str, with_range: bool) -> str:
    values, style = results.values(trial, measure), COLUMNS[measure][1]
    spread = f" ({min(values):{style}}–{max(values):{style}})" if with_range and len(values) > 1 else ""
    return f"{results.median(trial, measure):{style}}{spread}"


def _section(results: Results, title: str, scenarios: Sequence[str], measures: Sequence[str]) -> list[str]:
    ranged = next(measure for measure in measures if measure != "events")
    rows = [
        [trial.label, *(_cell(results, trial.name, measure, measure == ranged) for measure in measures)]
        for trial in own_trials(results.sizes)
        if trial.scenario in scenarios and results.samples.get(trial.name)
    ]
    return [f"### {title}\n", _table(["", *(COLUMNS[name][0] for name in measures)], rows)] if rows else []


def _remark(results: Results, trial: str, measure: str, sentence: str) -> list[str]:
    value = results.median(trial, measure)
    return [] if value is None else [sentence.format(f"{value:,.0f}") + "\n"]


def _other_commit(results: Results) -> str:
    return results.against or "4c9e18e"


def _ratios(results: Results) -> list[str]:
    """Each mode's figure, over the release's and the peer's in the same scenario."""
    rows = []
    for trial in own_trials(results.sizes):
        peer = PEERS.get(trial.scenario, f"{trial.scenario}/debezium")
        for measure in COMPARED.get(trial.scenario, ["rate"]):
            own = [results.median(trial.name + suffix, measure) for suffix, _, _ in MODES]
            for name, other in (
                (_other_commit(results), trial.name + RELEASE),
                (peer.partition("/")[2], peer),
            ):
                if (base := results.median(other, measure)) and results.samples.get(trial.name + RELEASE):
                    ratios = ["" if figure is None else f"{figure / base:.2f}×" for figure in own]
                    heading, style = COLUMNS[measure]
                    rows.append([f"`{trial.name}`", heading, f"{name}: {base:{style}}", *ratios])
    headings = ["Trial", "Measure", "Beside", "Defaults", "`stamp_rows = false`", "Append-only"]
    return ["### As ratios, within the run\n", _table(headings, rows)] if rows else []


def _circumstances(results: Results) -> str:
    return (
        f"Measured on {results.day}, on {results.machine} shared by all servers, relays and clients.\n"
        f"{results.software}.\n"
    )


def render_many(results: Results) -> str:
    """Empty without samples, as is render()."""
    latency = f"Latency at {company.EVENTS_A_SECOND} events/s in each"
    parts = [
        *_section(results, "What they cost", ["many"], MANY_COSTS),
        *_section(results, latency, ["many"], MANY_LATENCIES),
    ]
    return "\n".join([_circumstances(results), *parts]) if parts else ""


def render_routes(results: Results) -> str:
    labels = {trial.name: trial.label for trial in own_trials(results.sizes) if trial.scenario == "routes"}
    labels["routes/one" + RELEASE] = f"One route, by {_other_commit(results)}"
    bases = dict.fromkeys(labels, results.median("routes/one"))
    bases |= dict.fromkeys(["routes/orders", "routes/avro"], results.median("routes/orders"))
    measures = ["events", "rate", "postgres_us", "relay_us"]
    rows = [
        [
            label,
            *(_cell(results, name, measure, measure == "rate") for measure in measures),
            f"{rate / base:.2f}×" if (base := bases[name]) else "",
        ]
        for name, label in labels.items()
        if (rate := results.median(name))
    ]
    headings = ["", *(COLUMNS[name][0] for name in measures), "Of one route's rate"]
    return "\n".join([_circumstances(results), _table(headings, rows)]) if rows else ""


def render(results: Results, chart: str | None = None) -> str:
    sizes = results.sizes
    if all(trial.startswith(("many/", "routes/")) for trial in results.samples):
        return ""
    parts = [
        f"{_circumstances(results)}"
        f"Each figure is the median of its rounds ({sizes.rounds} for most); brackets hold the range.\n",
        *([f"![Events per second and latency of each contender]({chart})\n"] if chart else []),
        *_section(results, "Draining a backlog", ["drain"], DRAINED),
        *_remark(
            results, "drain/textbook", "reordered", "The textbook relay delivered {} events out of order."
        ),
        *_section(
            results, f"Latency at {STEADY_RATE:,} events/s", ["latency"], ["p50_ms", "p99_ms", "rate", *LOAD]
        ),
        *_section(results, f"An event's whole life, at {lives.RATE:,} events/s", ["life"], LIVED),
        *_section(results, "outbox in other conditions", ["modes"], DRAINED),
        *_remark(results, "modes/purging", "purged", "Purging removed {} rows during its drain."),
        *_section(results, f"After {sizes.quiet_seconds:g} quiet seconds", ["idle"], ["first_ms", *LOAD]),
        *_section(results, "The application's commits", ["commits"], ["rate"]),
        *_ratios(results),
    ]
    return "\n".join(parts)


def write_into(page: Path, command: str, text: str) -> None:
    block = rf"(?s)(?<=<!-- {command} writes from here -->\n).*?(?=<!-- to here -->)"
    updated, count = re.subn(block, lambda _: text, page.read_text())
    if count != 1:
        raise ValueError(f"{page} has lost the comments that mark the generated figures")
    page.write_text(updated)
