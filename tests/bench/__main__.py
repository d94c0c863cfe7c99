"""Measures outbox beside Debezium, a textbook relay and its own SQL, on throwaway servers."""

import argparse
import math
import signal
import subprocess
import sys
import time
import traceback
from contextlib import ExitStack
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

from support.paths import ROOT, binary

from . import chart, drains, report
from .results import Results
from .rig import Rig, Sizes
from .trials import WARM_UP_ROUNDS, Trial, all_trials

FULL = Sizes(events=1_000_000, seconds=10, rounds=3)
STARTED = time.monotonic()


def say(text: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - STARTED), 60)
    print(f"[{minutes:2}:{seconds:02}] {text}", file=sys.stderr, flush=True)


def matches(trial: Trial, patterns: list[str]) -> bool:
    return any(fnmatch(trial.name, pattern) or trial.scenario == pattern for pattern in patterns)


def commit_hash(name: str) -> str:
    command = ["git", "rev-parse", "--verify", "--quiet", "--short", "--end-of-options", f"{name}^{{commit}}"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout.strip()
    if not found:
        raise argparse.ArgumentTypeError(f"there is no commit {name!r}")
    return found


def parse_arguments() -> argparse.Namespace:
    trials = all_trials(FULL)
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, epilog=f"Trials: {' '.join(trial.name for trial in trials)}"
    )
    add = parser.add_argument
    add("only", nargs="*", metavar="TRIAL", help="scenarios, trials or shell patterns (default: all)")
    add("--skip", action="append", default=[], metavar="TRIAL", help="leave these out, such as '*/debezium*'")
    add("--events", type=int, default=FULL.events, help="the large backlog (default: %(default)s)")
    add("--seconds", type=float, default=FULL.seconds, help="of a latency trial (default: %(default)s)")
    add("--rounds", type=int, default=FULL.rounds, help="of each trial (default: %(default)s)")
    add("--brokers", help="a running Kafka to use in place of a throwaway one")
    add("--against", type=commit_hash, metavar="COMMIT", help="what the @release trials run instead")
    add("--results", type=Path, metavar="FILE", help="where samples go (default: bench.json in the build)")
    add("--resume", action="store_true", help="keep the file's samples and sizes, and take those it lacks")
    add("--report", action="store_true", help="measure nothing; report the file's samples")
    add("--docs", action="store_true", help="write the figures and the chart into docs/")
    options = parser.parse_args()
    for pattern in options.only + options.skip:
        if not any(matches(trial, [pattern]) for trial in trials):
            parser.error(f"no trial matches {pattern!r}; --help lists them")
    if options.events < 100 or options.seconds < 0.1 or options.rounds < 1:
        parser.error("the least sizes are --events 100, --seconds 0.1 and --rounds 1")
    options.results = options.results or binary().with_name("bench.json")
    if (options.resume or options.report) and not options.results.is_file():
        parser.error(f"{options.results} holds no results yet")
    return options


def run_scenario(rig: Rig, trials: list[Trial], results: Results, path: Path) -> bool:
    """Takes turns, so that a change in the machine's speed meets every trial. One that fails drops out."""
    succeeded = True
    rounds = math.ceil(rig.sizes.rounds * trials[0].rounds_factor)
    for number in range(1 - WARM_UP_ROUNDS.get(trials[0].scenario, 0), rounds + 1):
        for trial in trials[:: 1 if number % 2 else -1]:
            if len(results.samples.get(trial.name, [])) >= (number if number > 0 else rounds):
                continue
            try:
                taken = trial.run(rig)
            except Exception:
                say(f"{trial.name} failed, and is left out:\n{traceback.format_exc()}")
                trials.remove(trial)
                results.samples.pop(trial.name, None)
                succeeded = False
                results.save(path)
                continue
            if number < 1:
                say(f"{trial.name}: warmed up")
                continue
            for sample in taken if isinstance(taken, list) else [taken]:
                results.samples.setdefault(trial.name, []).append(sample)
                say(
                    f"{trial.name}: "
                    + ", ".join(f"{name} {round(value, 1)}" for name, value in sample.items())
                )
            results.save(path)
    return succeeded


def measure(options: argparse.Namespace, results: Results) -> bool:
    wanted = (trial for trial in all_trials(results.sizes) if matches(trial, options.only or ["*"]))
    chosen = [trial for trial in wanted if not matches(trial, options.skip)]
    with ExitStack() as stack:
        say(f"starting the servers; samples go to {options.results}")
        rig = Rig(stack, results.sizes, options.brokers, results.against)
        results.describe(rig, own_broker=not options.brokers)
        for _ in range(0 if options.brokers else 3):  # warms the broker's JVM
            drains.exactly_once(rig, results.sizes.few_events)
            drains.outbox(rig, results.sizes.few_events)
        scenarios = groupby(chosen, lambda trial: trial.scenario)
        outcomes = [run_scenario(rig, list(trials), results, options.results) for _, trials in scenarios]
    return all(outcomes)


def write_docs(results: Results) -> None:
    page = ROOT / "docs/performance.md"
    if figures := report.render(results, "performance.svg"):
        chart.draw(results, page.with_suffix(".svg"))
        report.write_into(page, "scripts/bench --docs", figures)
    if figures := report.render_many(results):
        report.write_into(page, "scripts/bench many --docs", figures)
    if figures := report.render_routes(results):
        report.write_into(page, "scripts/bench routes --docs", figures)


def main() -> int:
    options = parse_arguments()
    fresh = Results(Sizes(options.events, options.seconds, options.rounds), options.against or "")
    results = Results.load(options.results) if options.resume or options.report else fresh
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        complete = options.report or measure(options, results)
    except KeyboardInterrupt:
        say("interrupted; --resume goes on from here")
        complete = False
    print(report.render(results), report.render_many(results), report.render_routes(results), sep="\n")
    chart.draw(results, options.results.with_suffix(".svg"))
    if options.docs and complete:
        write_docs(results)
    elif options.docs:
        say("docs/ is unchanged, as the run is incomplete; --report --docs writes what there is")
    return 0 if complete else 1


sys.exit(main())
