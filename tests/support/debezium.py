"""Debezium's outbox router under standalone Kafka Connect: the peer in the benchmark and in comparisons."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from .database import Database
from .kafka import Kafka
from .names import free_port, unique
from .paths import CACHE
from .process import Closing, end, read_log, spawn
from .waiting import wait_until

STRINGS = "org.apache.kafka.connect.storage.StringConverter"

# The table that the router expects.
TABLE_SQL = """CREATE TABLE outbox (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregatetype varchar(255) NOT NULL,
    aggregateid varchar(255) NOT NULL, type varchar(255) NOT NULL, payload jsonb)"""

# The least that makes it an outbox relay whose records are the bare key and payload.
DEFAULTS = {
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "plugin.name": "pgoutput",
    "snapshot.mode": "no_data",
    "key.converter": STRINGS,
    "value.converter": STRINGS,
    "transforms": "outbox",
    "transforms.outbox.type": "io.debezium.transforms.outbox.EventRouter",
}
TUNED = {
    "skipped.operations": "u,d,t",
    "poll.interval.ms": 5,
    "max.batch.size": 8192,
    "max.queue.size": 32768,
    "extended.headers.enabled": "false",
    "producer.override.enable.idempotence": "true",
    "producer.override.acks": "all",
    "producer.override.max.in.flight.requests.per.connection": 5,
    "producer.override.batch.size": 256 << 10,
}
TUNED_FOR_LATENCY = TUNED | {"poll.interval.ms": 1, "producer.override.linger.ms": 0}

# What Kafka's connect-standalone.sh gives the JVM.
FULL_SPEED = ["-Xms256M", "-Xmx2G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:MaxInlineLevel=15"]
QUICK_START = ["-Xmx256M", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def debezium_jars() -> Path:
    path = CACHE / "debezium"
    if not any(path.glob("debezium-connector-postgres-*.jar")):
        raise FileNotFoundError(f"Debezium is not in {path}; run scripts/setup debezium")
    return path


class Debezium(Closing):
    """A Kafka Connect worker, running from construction to close(). PostgreSQL needs wal_level = logical.

    `quick` trades the JVM's top speed for a fast start, so a benchmark turns it off.
    """

    def __init__(self, kafka: Kafka, quick: bool = True) -> None:
        java = ["java", *(QUICK_START if quick else FULL_SPEED), "-cp", f"{debezium_jars()}/*"]
        self._port = free_port()
        self._home = Path(tempfile.mkdtemp(prefix="outbox-debezium-"))
        properties = {
            "bootstrap.servers": kafka.brokers,
            "listeners": f"http://127.0.0.1:{self._port}",
            "offset.storage.file.filename": "offsets",
            "plugin.discovery": "service_load",
            "key.converter": STRINGS,
            "value.converter": STRINGS,
        }
        (self._home / "worker").write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        command = [*java, "org.apache.kafka.connect.cli.ConnectStandalone", "worker"]
        self._process: subprocess.Popen[bytes] = spawn(command, self._home / "log", cwd=self._home)
        self.pid = self._process.pid
        try:
            wait_until(self._has_started, "Kafka Connect to start", 180)
        except BaseException:
            self.close()
            raise

    @property
    def log(self) -> str:
        return read_log(self._home / "log")

    def connector(self, db: Database, table: str = "public.outbox") -> "Connector":
        """Creates the slot: rows inserted from now on are relayed once the connector is started."""
        return Connector(self, db, table)

    def request(self, method: str, path: str, body: object = None) -> Any:
        connection = HTTPConnection("127.0.0.1", self._port, timeout=120)
        try:
            content = None if body is None else json.dumps(body)
            connection.request(method, path, content, {"Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        if response.status >= 300:
            raise RuntimeError(f"Kafka Connect answered {method} {path} with {response.status}: {text}")
        return json.loads(text or "null")

    def close(self) -> None:
        end(self._process)
        shutil.rmtree(self._home, ignore_errors=True)

    def _has_started(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(f"Kafka Connect exited:\n{self.log[-4000:]}")
        return "Kafka Connect started" in self.log


class Connector(Closing):
    """Relays one table to the topics outbox.event.<aggregatetype>, which must exist."""

    def __init__(self, worker: Debezium, db: Database, table: str) -> None:
        self._worker = worker
        self._db = db
        self._table = table
        self._name = unique("peer")
        self._started = False
        db.sql(f"CREATE PUBLICATION {self._name} FOR TABLE {table}")
        db.sql("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", (self._name,))

    def start(self, properties: Mapping[str, object] | None = None) -> None:
        """`properties`, such as TUNED, go on top of DEFAULTS. Returns once it reads the slot."""
        source = {
            "database.hostname": "127.0.0.1",
            "database.port": self._db.server.port,
            "database.user": "postgres",
            "database.dbname": self._db.name,
            "table.include.list": self._table,
            **dict.fromkeys(["topic.prefix", "slot.name", "publication.name"], self._name),
        }
        config = {name: str(value) for name, value in {**DEFAULTS, **source, **(properties or {})}.items()}
        self._worker.request("PUT", f"/connectors/{self._name}/config", config)
        self._started = True
        wait_until(self._is_streaming, "Debezium to read its slot", 120)

    def close(self) -> None:
        if self._started:
            self._worker.request("DELETE", f"/connectors/{self._name}")
            wait_until(lambda: not self._slot_is_active(), "Debezium to leave its slot")
        self._db.sql("SELECT pg_drop_replication_slot(%s)", (self._name,))
        self._db.sql(f"DROP PUBLICATION {self._name}")

    def _slot_is_active(self) -> bool:
        return bool(
            self._db.value("SELECT active FROM pg_replication_slots WHERE slot_name = %s", (self._name,))
        )

    def _is_streaming(self) -> bool:
        for task in self._worker.request("GET", f"/connectors/{self._name}/status")["tasks"]:
            if task["state"] == "FAILED":
                raise RuntimeError(f"Debezium failed:\n{task['trace'][:4000]}")
        return self._slot_is_active()
