"""The log, when whatever reads stderr is stuck, slow or gone."""

import fcntl
import json
import os
import re
import select
from pathlib import Path

import pytest

from support import Instance, stays, unique, wait_until
from support.admin import IDLE, Admin
from support.receiver import routes

pytestmark = pytest.mark.embedded

# Each route after the first is warned of. Together the warnings are more than the daemon keeps.
WARNINGS = 9000
NOISY = routes(*['{ event_type = "*"; }'] * (WARNINGS + 1))
WARNING = "the route is never taken"
DROPPED = "outbox_dropped_log_lines_total"


class Pipe:
    """A named pipe that is the stderr of what `start` runs. Nothing reads it until the test does."""

    def __init__(self, runner):
        self.runner = runner
        self.path = runner.directory / unique("stderr")
        self.text = ""
        os.mkfifo(self.path)
        self.open()
        fcntl.fcntl(self.reader, fcntl.F_SETPIPE_SZ, 4096)

    def open(self):
        self.reader = open(self.path, "rb+", buffering=0)  # noqa: SIM115
        os.set_blocking(self.reader.fileno(), False)

    def close(self):
        self.reader.close()

    def start(self, settings=None, config=None, args=("run",)):
        # Instance.stop waits for some output.
        script = 'echo started; exec "$@" 2>"$0"'
        command = ["sh", "-c", script, self.path, *self.runner.command(args, settings, config)]
        instance = Instance(command, self.runner.environment(), self.runner.directory / unique("instance"))
        self.runner.instances.append(instance)
        return instance

    def fill(self):
        while self.reader.write(b"\n"):
            pass

    def read(self):
        while select.select([self.reader], [], [], 0.02)[0]:
            self.text += self.reader.read(65536).decode()
        return self.text

    def read_until(self, text):
        wait_until(lambda: text in self.read(), f"{text!r} on stderr")

    def read_to_exit(self, instance, expect=0):
        wait_until(lambda: self.read() and not instance.running, "the exit")
        instance.wait(expect)
        return self.read()


@pytest.fixture
def pipe(outbox, cleanup):
    pipe = Pipe(outbox)
    cleanup.callback(pipe.close)
    return pipe


def publish_past_a_logged_failure(db, kafka):
    db.insert("no such topic")
    wait_until(lambda: db.count("retry_count > 0") == 1, "the failure")
    db.insert_many(200, kafka.topic())
    db.wait_processed(200)


@pytest.mark.concurrent
@pytest.mark.parametrize("fault", [Pipe.fill, Pipe.close], ids=["full", "closed"])
def test_publishing_and_stopping_go_on_without_a_reader(outbox, db, kafka, pipe, fault):
    instance = pipe.start()
    pipe.read_until("partitions")
    fault(pipe)
    publish_past_a_logged_failure(db, kafka)
    flags = re.search(r"flags:\s*(\d+)", Path(f"/proc/{instance.pid}/fdinfo/2").read_text())[1]
    assert not int(flags, 8) & os.O_NONBLOCK, "other processes share this flag"
    instance.stop(timeout=20)
    assert db.count(table="outbox_messages_leases") == 0
    outbox.verify()


def test_a_daemon_with_warnings_starts_on_a_pipe_that_is_full_already(db, kafka, pipe):
    pipe.runner.env["OUTBOX_UNKNOWN"] = "1"
    pipe.fill()
    db.insert(kafka.topic())
    pipe.start(args=("run", "--drain")).wait(timeout=30)
    assert db.count("status = 1") == 1


@pytest.mark.concurrent
def test_dropped_lines_are_counted_and_their_gap_is_marked(pipe):
    admin = Admin(pipe, {**IDLE, "log.format": "json"}, NOISY)
    assert admin.metrics()[DROPPED] > 0
    pipe.read_until("nothing is published")
    messages = [json.loads(line)["message"] for line in pipe.text.splitlines()]
    gaps = [int(message.split()[-1]) for message in messages if message.startswith("lines dropped here")]
    assert sum(gaps) == admin.metrics()[DROPPED] == WARNINGS - pipe.text.count(WARNING)


def test_lines_lost_to_a_closed_pipe_are_reported_to_its_next_reader(pipe):
    admin = Admin(pipe, IDLE)
    pipe.read_until("nothing is published")
    pipe.close()
    admin.api("pause", {})
    admin.wait_metrics(dropped_log_lines_total=1)
    pipe.open()
    admin.api("resume", {})
    pipe.read_until("asks for /api/resume")
    assert re.search(r"error +lines dropped here.*: 1\n.*asks for /api/resume", pipe.text)


def test_a_daemons_last_lines_and_its_error_are_written_in_order(db, pipe):
    db.insert("no such topic")
    instance = pipe.start({"retry.max_attempts": 1}, args=("run", "--drain"))
    assert re.search(r"stopped, after publishing 0 events\noutbox: ", pipe.read_to_exit(instance, expect=1))


def test_a_daemon_that_ends_with_lines_queued_waits_for_its_reader(pipe):
    config = routes(*['{ event_type = "*"; }'] * 1001)
    instance = pipe.start(IDLE, config, args=("run", "--drain"))
    log = pipe.read_to_exit(instance, expect=1)
    assert log.count(WARNING) == 1000
    assert log.endswith("so nothing is drained\n")


def test_another_command_waits_for_its_reader_and_loses_no_line(pipe):
    pipe.fill()
    instance = pipe.start(config=NOISY, args=("status",))
    stays(lambda: instance.running, "the command waiting", 3)
    assert pipe.read_to_exit(instance).count(WARNING) == WARNINGS
