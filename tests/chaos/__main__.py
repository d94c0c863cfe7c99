"""Runs three instances through seeded random faults, then compares the topics with what was written."""

import argparse
import logging
import math
import shutil
import sys
import tempfile
from pathlib import Path

from chaos.run import run
from chaos.world import open_world
from support.outbox import KINDS


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="picks the faults and the events (default 1)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=float, default=1, help="how long to inflict faults (default 1)")
    length.add_argument("--faults", type=int, help="how many faults to inflict")
    parser.add_argument("--delivery", choices=["at-least-once", "exactly-once"], default="at-least-once")
    parser.add_argument("--kind", choices=KINDS, default=KINDS[0], help="of the table (default %(default)s)")
    parser.add_argument(
        "--neighbour", action="store_true", help="have the instances serve a second outbox too"
    )
    parser.add_argument("--fan-out", action="store_true", help="send most events to two topics")
    parser.add_argument("--keep-logs", action="store_true", help="keep the logs of a run that passes too")
    args = parser.parse_args()

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    directory = Path(tempfile.mkdtemp(prefix="outbox-chaos-"))
    logging.info("the instances log to %s, which is kept if the run fails", directory)
    with open_world(directory, args.delivery, args.kind, args.neighbour, args.fan_out) as world:
        report = run(world, args.seed, args.minutes * 60 if args.faults is None else math.inf, args.faults)

    print(f"seed {args.seed}, {args.delivery}, {args.kind}: {report.faults.total()} faults")
    for kind, count in report.faults.most_common():
        print(f"{count:8} {kind.replace('_', ' ')}")
    print(f"{report.committed} events committed, {report.rolled_back} rolled back")
    print(f"{report.backlog} still to be sent when the faults ended")
    for promise, ids in vars(report.verdict).items():
        print(f"{len(ids):8} {promise.replace('_', ' ')}")
    if broken := report.broken(args.delivery):
        for promise, ids in broken.items():
            print(f"FAILED, {promise.replace('_', ' ')}:", *ids[:10])
        return 1
    if not args.keep_logs:
        shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())
