"""Runs the built program, as a user would."""

import json
import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import invariant
from .database import TABLE, Database
from .kafka import Kafka
from .names import unique
from .paths import binary
from .process import Closing, end, read_log, spawn
from .waiting import wait_until

# GLib's own allocator would hide leaks from the sanitizers, and its locks are invisible to them.
SANITIZER_ENV = {"UBSAN_OPTIONS": "print_stacktrace=1", "G_SLICE": "always-malloc"}
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: |GLib-CRITICAL")

KINDS = ("stamped", "unstamped", "append-only")

Settings = Mapping[str, object] | None
Environment = Mapping[str, str | None] | None
Config = str | bytes | None


def _check_exit(what: str, code: int, expect: int | None, log: str) -> None:
    assert not SANITIZER_REPORT.search(log), f"{what} has a sanitizer report:\n{log[-8000:]}"
    assert expect in (None, code), f"{what} exited with {code}, not {expect}:\n{log[-4000:]}"


@dataclass(frozen=True)
class Result:
    code: int
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)


class Instance(Closing):
    """A process in the background. Unless it was killed or waited for, close() expects a clean stop."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], stem: Path) -> None:
        self._log = stem.with_suffix(".log")
        self._stdout = stem.with_suffix(".out")
        with self._stdout.open("wb") as stdout:
            self._process = spawn(command, self._log, env=env, stdout=stdout, cwd=stem.parent)
        self.pid = self._process.pid
        self._accounted_for = False

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def log(self) -> str:
        return read_log(self._log)

    @property
    def stdout(self) -> str:
        return read_log(self._stdout)

    def wait_log(self, pattern: str, timeout: float = 60) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            running = self.running
            match = re.search(pattern, self.log)
            assert match or running, f"the instance exited without logging {pattern!r}:\n{self.log}"
            return match

        return wait_until(search, f"{pattern!r} in the log", timeout)

    def peak_rss(self) -> int:
        """The most memory that the running process has held, in bytes."""
        return int(self._status("VmHWM").split()[0]) * 1024

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    def freeze(self) -> None:
        self.signal(signal.SIGSTOP)
        wait_until(lambda: self._status("State").startswith("T"), "the instance to freeze")

    def thaw(self) -> None:
        self.signal(signal.SIGCONT)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.wait(-signal.SIGKILL)

    def stop(self, expect: int | None = 0, timeout: float = 60) -> int:
        wait_until(lambda: not self.running or self._is_past_start(), "the instance to start", timeout)
        self.signal(signal.SIGTERM)
        self.thaw()
        return self.wait(expect, timeout)

    def wait(self, expect: int | None = 0, timeout: float = 60) -> int:
        self._accounted_for = True
        try:
            code = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            end(self._process)
            raise AssertionError(f"the instance did not exit in {timeout:g} s:\n{self.log[-4000:]}") from None
        _check_exit(f"instance {self.pid}", code, expect, self.log)
        return code

    def close(self) -> None:
        if not self._accounted_for:
            assert self.running, (
                f"instance {self.pid} exited with {self._process.returncode}:\n{self.log[-8000:]}"
            )
            self.stop()

    def _status(self, field: str) -> str:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return dict(line.split(":", 1) for line in lines)[field].strip()

    def _is_past_start(self) -> bool:
        """SIGTERM ends any program that has not had the time to catch or block it."""
        handled = int(self._status("SigCgt"), 16) | int(self._status("SigBlk"), 16)
        return bool(handled >> (signal.SIGTERM - 1) & 1 or self.log or self.stdout)


class Outbox(Closing):
    """`program`, `settings` (given as --set) and `env` apply to every later call, below the call's own.

    A value of None takes a setting or variable away. `config` is the content of a file for -c.
    """

    def __init__(self, directory: Path, db: Database | None = None, kafka: Kafka | None = None) -> None:
        self.program = binary()
        self.directory = directory
        self.db = db
        self.kafka = kafka
        self.settings: dict[str, object] = {}
        self.env: dict[str, str] = {}
        self.instances: list[Instance] = []
        if db:
            self.env["OUTBOX_DATABASE_URL"] = db.url
        if kafka:
            self.env["OUTBOX_KAFKA_BROKERS"] = kafka.brokers

    def command(self, args: Sequence[object], settings: Settings = None, config: Config = None) -> list[str]:
        command = [str(self.program), *map(str, args)]
        if config is not None:
            path = self.directory / f"{unique('outbox')}.conf"
            path.write_bytes(config.encode() if isinstance(config, str) else config)
            command += ["-c", str(path)]
        for name, value in {**self.settings, **(settings or {})}.items():
            if value is not None:
                command += ["--set", f"{name}={str(value).lower() if isinstance(value, bool) else value}"]
        return command

    def environment(self, env: Environment = None) -> dict[str, str]:
        """Leaves out the developer's own settings, and proxies that would take requests off loopback."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OUTBOX_", "OTEL_", "PG")) and not name.lower().endswith("_proxy")
        }
        merged = {**SANITIZER_ENV, **inherited, **self.env, **(env or {})}
        return {name: value for name, value in merged.items() if value is not None}

    def run(
        self,
        *args: object,
        settings: Settings = None,
        env: Environment = None,
        config: Config = None,
        expect: int | None = 0,
        stdin: str | None = None,
        timeout: float = 120,
    ) -> Result:
        what = " ".join(["outbox", *map(str, args)])
        try:
            done = subprocess.run(
                self.command(args, settings, config),
                env=self.environment(env),
                cwd=self.directory,
                input=(stdin or "").encode(),
                capture_output=True,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired as late:
            log = (late.stderr or b"").decode(errors="replace")
            raise AssertionError(f"{what} did not end in {timeout:g} s:\n{log[-4000:]}") from None
        result = Result(
            done.returncode, *(text.decode(errors="replace") for text in (done.stdout, done.stderr))
        )
        _check_exit(what, result.code, expect, result.stderr)
        assert result.code >= 0, f"{what} died of signal {-result.code}:\n{result.stderr}"
        return result

    def migrate(self, kind: str = "stamped", *args: object, **options: Any) -> None:
        """Makes a table of one of the KINDS, and has later calls and the database's helpers suit it."""
        assert self.db is not None
        self.run("migrate", *["--append-only"] * (kind == "append-only"), *args, **options)
        if kind == "unstamped":
            self.env["OUTBOX_PUBLISHER_STAMP_ROWS"] = "false"
        self.db.kind = kind

    def json(self, *args: object, **options: Any) -> Any:
        return self.run(*args, "--json", **options).json()

    def drain(self, settings: Settings = None, **options: Any) -> Result:
        return self.run("run", "--drain", settings=settings, **options)

    def start(
        self,
        settings: Settings = None,
        *,
        env: Environment = None,
        config: Config = None,
        args: Sequence[object] = ("run",),
    ) -> Instance:
        stem = self.directory / unique("instance")
        self.instances.append(Instance(self.command(args, settings, config), self.environment(env), stem))
        return self.instances[-1]

    def verify(
        self, *topics: str, duplicates: bool = True, ordered: bool = True, table: str = TABLE
    ) -> invariant.Delivery:
        """Fails on a lost, invented or reordered event; with duplicates=False, on a repeated one too."""
        assert self.db is not None
        assert self.kafka is not None
        return invariant.verify(
            self.db, self.kafka, topics, duplicates=duplicates, ordered=ordered, table=table
        )

    def close(self) -> None:
        with ExitStack() as stack:
            for instance in self.instances:
                stack.push(instance)
