"""scripts/demo, as a newcomer runs it."""

import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import wait_until
from support.paths import ROOT
from support.process import end, read_log, spawn

DEMO = ROOT / "scripts/demo"
VERDICT = r"1800 events written, \d+ received: 0 missing, 0 orders out of order"


@pytest.fixture
def scratch():
    """A TMPDIR that PostgreSQL's account can reach, and that the demo must leave empty."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield name
        assert os.listdir(name) == []


@pytest.mark.parametrize("options", [[], pytest.param(["--kafka"], marks=pytest.mark.long)])
def test_the_demo_delivers_everything_and_its_commands_work(scratch, tmp_path, options):
    log = tmp_path / "log"
    demo = spawn([DEMO, "--keep", *options], log, cwd=tmp_path, env=os.environ | {"TMPDIR": scratch})
    try:
        wait_until(lambda: "Ctrl-C" in read_log(log) or demo.poll() is not None, "the demo", 300)
        assert re.search(VERDICT, read_log(log))
        insert, consume, status = read_log(log).partition("try:")[2].strip().splitlines()[:3]

        def shell(line):
            return subprocess.run(line, shell=True, capture_output=True, text=True, check=False).stdout

        assert shell(insert) == "INSERT 0 1\n"
        assert wait_until(lambda: shell(consume), "the event").startswith('order-0 {"total": 7}')
        assert "relay-2" in shell(status)
    finally:
        end(demo, signal.SIGINT)
    assert demo.returncode == 0, read_log(log)


@pytest.mark.parametrize(("options", "updated"), [([], 1800), (["--append-only"], 0)])
def test_the_demo_ends_by_itself_on_either_kind_of_table(scratch, options, updated):
    env = os.environ | {"TMPDIR": scratch}
    done = subprocess.run([DEMO, *options], env=env, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0, done.stderr
    assert re.search(VERDICT, done.stdout)
    assert f"1800 events as sent; {updated} of" in done.stdout


@pytest.mark.parametrize("name", ["demo", "setup"])
def test_a_mistyped_argument_is_refused(name):
    done = subprocess.run([ROOT / "scripts" / name, "--kept"], capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert f"see scripts/{name} --help" in done.stderr
