"""Draws the contenders' rates and latencies."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .latencies import STEADY_RATE
from .results import Results
from .trials import own_trials

OURS, OTHERS = "#1f6fb2", "#9aa3ab"


def _draw_bars(axes: Axes, title: str, bars: list[tuple[str, float]], style: str) -> None:
    labels = [label for label, _ in bars]
    colours = [OURS if label.startswith("outbox") else OTHERS for label in labels]
    drawn = axes.barh(labels, [value for _, value in bars], color=colours, height=0.65)
    axes.bar_label(drawn, [f"{value:{style}}" for _, value in bars], padding=4)
    axes.set_title(title, loc="left")
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set_xticks([])
    axes.tick_params(length=0)
    for side in ("top", "right", "bottom"):
        axes.spines[side].set_visible(False)


def draw(results: Results, path: Path) -> None:
    rates, latencies = [], []
    for trial in own_trials(results.sizes):
        if trial.scenario == "drain" and (rate := results.median(trial.name)):
            rates.append((trial.label.replace("`", ""), rate))
        for percentile in ("p50", "p99") if trial.name in ("latency/outbox", "latency/debezium") else ():
            if latency := results.median(trial.name, f"{percentile}_ms"):
                latencies.append((f"{trial.label}: {percentile}", latency))
    figure = Figure(figsize=(8, 5), layout="constrained")
    upper, lower = figure.subplots(2, height_ratios=[3, 2])
    _draw_bars(upper, "Draining a backlog, events/s", sorted(rates, key=lambda bar: -bar[1]), ",.0f")
    _draw_bars(lower, f"Commit to consumer at {STEADY_RATE:,} events/s, ms", latencies, ".1f")
    with mpl.rc_context({"svg.hashsalt": "outbox", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
