"""What processes have used, from /proc."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from support import Database, Postgres


def _read(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _stat(pid: int) -> list[str]:
    """The fields of proc_pid_stat(5) from the third on."""
    return _read(pid, "stat").rpartition(")")[2].split()


def cpu_seconds(pids: Iterable[int]) -> float:
    """Includes their children that have ended."""
    return sum(int(ticks) for pid in pids for ticks in _stat(pid)[11:15]) / os.sysconf("SC_CLK_TCK")


def has_ended(pid: int) -> bool:
    """Unlike waiting for it, this leaves its CPU time to be read."""
    return _stat(pid)[:1] in ([], ["Z"])


def peak_megabytes(pid: int) -> float:
    """Zero once the process has ended."""
    match = re.search(r"VmHWM:\s+(\d+) kB", _read(pid, "status"))
    return int(match[1]) / 1024 if match else 0


def private_megabytes(pid: int) -> float:
    """Without shared memory and mapped files."""
    match = re.search(r"RssAnon:\s+(\d+) kB", _read(pid, "status"))
    return int(match[1]) / 1024 if match else 0


def server_cpu_seconds(server: Postgres) -> float:
    """Of all of PostgreSQL: backends, WAL senders, checkpointer and autovacuum."""
    postmaster = (server.directory / "postmaster.pid").read_text().split()[0]

    def family() -> list[int]:
        everyone = (int(entry) for entry in os.listdir("/proc") if entry.isdigit())
        return [int(postmaster), *(pid for pid in everyone if _stat(pid)[1:2] == [postmaster])]

    # The time of a child that ends meanwhile moves to the postmaster, and could be missed.
    while True:
        members = family()
        seconds = cpu_seconds(members)
        if members == family():
            return seconds


def relay_backends(db: Database) -> list[int]:
    """The backends and WAL senders that serve someone other than the benchmark itself."""
    query = """SELECT pid FROM pg_stat_activity WHERE datname = current_database()
               AND backend_type IN ('client backend', 'walsender') AND application_name <> 'test'"""
    return [pid for (pid,) in db.sql(query)]
