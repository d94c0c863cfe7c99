"""The benchmark still runs, at a size that says nothing about speed, and its check catches a wrong topic."""

import json
import os
import subprocess
import sys

from bench.rig import run_tool
from support.paths import ROOT


def bench(*arguments):
    command = [sys.executable, "-m", "bench", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_tiny_run_reports_its_trials(kafka, tmp_path, size):
    results = tmp_path / "results.json"
    tiny = ("--events", 500, "--seconds", 0.1, "--rounds", 1, "--brokers", kafka.brokers)
    some = ["drain/outbox", "drain/textbook", "latency/outbox", "life/outbox-append-only"]
    some += ["modes/floor", "modes/mapped", "modes/history", "many/one", "routes/two-hundred", "routes/batch"]

    some += ["routes/orders", "routes/avro"]

    report = bench(*size(some, []), *tiny, "--skip", "*/debezium*", "--results", results)

    assert set(json.loads(results.read_text())["samples"]) >= set(some)
    assert "| SQL floor, no broker | 50 |" in report
    assert "Debezium, tuned" not in report
    assert "Textbook relay" in results.with_suffix(".svg").read_text()


def test_the_check_of_arrivals_sees_each_kind_of_fault(kafka):
    topic = kafka.topic(partitions=1)
    producer = kafka.producer()
    for number in (0, 2, 1, 2, 9):
        producer.produce(topic, json.dumps({"n": f"{number:09}"}))
    assert producer.flush(60) == 0

    found = run_tool("arrivals", kafka.brokers, topic, 4, 1, len('{"n": "000000000"}'))

    assert [found[fault] for fault in ("missing", "repeated", "reordered", "foreign")] == [1, 1, 1, 1]
