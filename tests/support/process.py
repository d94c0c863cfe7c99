"""Child processes that do not outlive the tests."""

import signal
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

# The kernel sends the parent-death signal when the starting *thread* ends, so one lasting thread starts all.
_starter = ThreadPoolExecutor(1)


class Closing:
    """Makes a context manager of a class that has close()."""

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def spawn(
    command: Sequence[str | Path], log: Path, *, orphan_signal: str = "KILL", **options: Any
) -> subprocess.Popen[bytes]:
    """Starts a process that appends its output to the log, and gets the signal if this process dies."""
    with log.open("ab") as output:
        merged: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, **options}
        guarded = ["/usr/bin/setpriv", "--pdeathsig", orphan_signal, *command]
        return _starter.submit(lambda: subprocess.Popen(guarded, process_group=0, **merged)).result()


def end(process: subprocess.Popen[bytes] | None, number: int = signal.SIGKILL, timeout: float = 60) -> None:
    """Signals the process and waits for it; kills it if it does not go."""
    if process is None:
        return
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    try:
        process.wait(timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        raise


def read_log(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")
