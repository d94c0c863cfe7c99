"""A run's samples and circumstances, kept in a JSON file."""

import json
import os
import re
import statistics
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import Self

from support import Database
from support.paths import CACHE, kafka_jars

from .rig import Rig, Sample, Sizes


@dataclass
class Results:
    sizes: Sizes
    against: str = ""  # the commit that stands in for the release
    machine: str = ""
    software: str = ""
    day: str = ""
    samples: dict[str, list[Sample]] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_text())
        return cls(**saved | {"sizes": Sizes(**saved["sizes"])})

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps(asdict(self), indent=1) + "\n")
        draft.replace(path)

    def values(self, trial: str, measure: str) -> list[float]:
        return [sample[measure] for sample in self.samples.get(trial, []) if measure in sample]

    def median(self, trial: str, measure: str = "rate") -> float | None:
        values = self.values(trial, measure)
        return statistics.median(values) if values else None

    def describe(self, rig: Rig, own_broker: bool) -> None:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        cores = len(os.sched_getaffinity(0))
        self.machine = f"{cores} cores ({model[1] if model else os.uname().machine}) and {gigabytes:.0f} GB"
        self.day = date.today().isoformat()
        with Database(rig.postgres, "postgres") as db:
            versions = [
                rig.outbox(db).run("--version").stdout.splitlines()[0],
                f"PostgreSQL {db.value('SHOW server_version').split()[0]}",
                *(_jar_versions("Kafka", kafka_jars(), "kafka_2.13") if own_broker else []),
                *_jar_versions("Debezium", CACHE / "debezium", "debezium-connector-postgres"),
            ]
        self.software = ", ".join(versions)


def _jar_versions(product: str, directory: Path, artifact: str) -> list[str]:
    return [
        f"{product} {jar.stem.removeprefix(f'{artifact}-')}" for jar in directory.glob(f"{artifact}-*.jar")
    ]
