"""Where Kafka's Java client puts a key."""

import subprocess
from collections.abc import Sequence

from .brokers import QUICK_START
from .paths import ROOT, kafka_jars


def java_placement(keys: Sequence[bytes], partitions: int) -> dict[bytes, int]:
    program = str(ROOT / "tests/support/Placement.java")
    command = ["java", *QUICK_START, "-cp", f"{kafka_jars()}/*", program, str(partitions)]
    lines = "".join(f"{key.hex()}\n" for key in keys)
    answer = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    return dict(zip(keys, map(int, answer.stdout.split()), strict=True))
