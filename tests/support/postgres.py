"""A throwaway PostgreSQL server on loopback."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psycopg

from .database import Database
from .names import free_port, unique
from .paths import postgres_bin
from .process import Closing, end, read_log, spawn
from .waiting import wait_until

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "full_page_writes": "off",
    "max_connections": 200,
    "max_prepared_transactions": 10,
    "timezone": "UTC",
}
STOP_SIGNALS = {"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}


def _server_account() -> dict[str, Any]:
    """Options for subprocess: PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


class Postgres(Closing):
    """Runs from construction to close(). The superuser is `postgres`; without `hba`, everyone is trusted."""

    def __init__(
        self,
        settings: Mapping[str, object] | None = None,
        hba: str | None = None,
        standby_of: "Postgres | None" = None,
    ) -> None:
        self.port = free_port()
        self._home = self._give_to_server(Path(tempfile.mkdtemp(prefix="outbox-postgres-")))
        self.directory = self._home / "data"
        self._process: subprocess.Popen[bytes] | None = None
        try:
            self._create(standby_of)
            self.configure({**SETTINGS, "port": self.port, **(settings or {})})
            if hba is not None:
                self.install_file("pg_hba.conf", hba.encode())
            self.start()
        except BaseException:
            self.close()
            raise

    @staticmethod
    def tool(name: str) -> Path:
        return postgres_bin() / name

    @property
    def log(self) -> str:
        return read_log(self._home / "log")

    def configure(self, settings: Mapping[str, object]) -> None:
        """Takes effect at the next start."""
        with (self.directory / "postgresql.conf").open("a") as file:
            for name, value in settings.items():
                quoted = str(value).replace("'", "''")
                file.write(f"{name} = '{quoted}'\n")

    def install_file(self, name: str, content: bytes) -> Path:
        """Puts a file that only the server can read, such as a TLS key, into the data directory."""
        path = self.directory / name
        path.write_bytes(content)
        path.chmod(0o600)
        return self._give_to_server(path)

    def start(self) -> None:
        command = [self.tool("postgres"), Path("-D"), self.directory]
        self._process = spawn(command, self._home / "log", orphan_signal="QUIT", cwd="/", **_server_account())
        wait_until(self._is_ready, "PostgreSQL to start")

    def stop(self, mode: str = "fast") -> None:
        end(self._process, STOP_SIGNALS[mode])

    def crash(self) -> None:
        """Ends the server without a checkpoint, so that the next start runs crash recovery."""
        self.stop("immediate")

    def restart(self) -> None:
        self.stop()
        self.start()

    def promote(self) -> None:
        self._run("pg_ctl", "promote", "--wait")

    def create_database(self, options: str = "") -> Database:
        name = unique("test")
        with Database(self, "postgres") as maintenance:
            maintenance.sql(f"CREATE DATABASE {name} {options}")
        return Database(self, name)

    def drop_database(self, database: Database) -> None:
        database.close()
        with Database(self, "postgres") as maintenance:
            maintenance.sql(f"DROP DATABASE IF EXISTS {database.name} WITH (FORCE)")

    def close(self) -> None:
        self.crash()
        shutil.rmtree(self._home, ignore_errors=True)

    def _create(self, primary: "Postgres | None") -> None:
        if primary is None:
            self._run("initdb", "-U", "postgres", "--auth=trust", "--no-sync", "-E", "UTF8", "--locale=C")
        else:
            source = f"host=127.0.0.1 port={primary.port} user=postgres"
            self._run("pg_basebackup", "-d", source, "-R", "--checkpoint=fast", "--no-sync")

    def _run(self, tool: str, *arguments: str) -> None:
        command = [str(self.tool(tool)), "-D", str(self.directory), *arguments]
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, cwd="/", **_server_account()
        )
        if done.returncode != 0:
            raise RuntimeError(f"{tool} failed: {done.stderr}")

    def _is_ready(self) -> bool:
        if self._process is None or self._process.poll() is not None:
            raise RuntimeError(f"PostgreSQL exited:\n{self.log}")
        address = f"host=127.0.0.1 port={self.port} user=postgres connect_timeout=5"
        return psycopg.pq.PGconn.ping(address.encode()) == psycopg.pq.Ping.OK

    @staticmethod
    def _give_to_server(path: Path) -> Path:
        if account := _server_account():
            os.chown(path, account["user"], account["group"])
        return path
