"""Throwaway brokers on loopback: real Apache Kafka, and librdkafka's embedded one."""

import shutil
import signal
import subprocess
import tempfile
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path

from .kafka import TIMEOUT, Kafka
from .names import free_port
from .paths import binary, kafka_jars
from .process import end, read_log, spawn
from .proxy import Proxy
from .waiting import wait_until

PROPERTIES = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 2 << 20,
    "log.index.size.max.bytes": 1 << 20,
    "log.segment.delete.delay.ms": 1000,
    "num.network.threads": 2,
    "num.io.threads": 4,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6000,
}
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


class KafkaNode:
    """One broker and controller. Clients reach it at `port`, or through `proxy` if it has one."""

    def __init__(self, node_id: int, home: Path, java: list[str], listeners: Sequence[str], proxied: bool):
        self.id = node_id
        self.ports = {name: free_port() for name in listeners}
        self.port = self.ports["PLAINTEXT"]
        self.proxy = Proxy(self.port) if proxied else None
        self.advertised = self.ports | ({"PLAINTEXT": self.proxy.port} if self.proxy else {})
        self._home = home
        self._java = java
        self._process: subprocess.Popen[bytes] | None = None
        self._starts = 0
        home.mkdir()

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def log(self) -> str:
        return read_log(self._home / "log")

    def configure(self, properties: Mapping[str, object]) -> None:
        """Takes effect at the next start."""
        own = {
            "node.id": self.id,
            "log.dirs": self._home / "data",
            "listeners": self._listeners(self.ports),
            "advertised.listeners": self._listeners(self.advertised),
        }
        with (self._home / "server.properties").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in {**own, **properties}.items())

    def format(self, arguments: Sequence[str]) -> None:
        self._launch("kafka.tools.StorageTool", "format", "-c", "server.properties", *arguments)

    def wait_formatted(self) -> None:
        if self._process is None or self._process.wait(180) != 0:
            raise RuntimeError(f"Kafka's storage could not be formatted:\n{self.log}")

    def start(self, wait: bool = True) -> None:
        if not self.running:
            self._starts = self.log.count("Kafka Server started") + 1
            self._launch("kafka.Kafka", "server.properties")
        if wait:
            wait_until(self._has_started, f"Kafka node {self.id} to start", 180)

    def stop(self) -> None:
        end(self._process, signal.SIGTERM, 120)

    def kill(self) -> None:
        end(self._process)

    def _launch(self, *arguments: str) -> None:
        self._process = spawn([*self._java, *arguments], self._home / "log", cwd=self._home)

    def _has_started(self) -> bool:
        if not self.running:
            raise RuntimeError(f"Kafka exited:\n{self.log[-4000:]}")
        return self.log.count("Kafka Server started") >= self._starts

    @staticmethod
    def _listeners(ports: Mapping[str, int]) -> str:
        return ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())


class KafkaCluster(Kafka):
    """Apache Kafka, running from construction to close(). Topics are replicated on every node.

    `listeners` adds listeners by name and security protocol; `brokers` is always the plaintext one.
    `quick` trades the JVM's top speed for a fast start, so a benchmark turns it off.
    """

    def __init__(
        self,
        nodes: int = 1,
        properties: Mapping[str, object] | None = None,
        proxied: bool = False,
        listeners: Mapping[str, str] | None = None,
        heap: str = "256m",
        quick: bool = True,
        format_args: Sequence[str] = (),
        java_options: Sequence[str] = (),
    ) -> None:
        java = ["java", f"-Xmx{heap}", *(QUICK_START if quick else []), *java_options]
        java += ["-cp", f"{kafka_jars()}/*"]
        protocols = dict.fromkeys(["PLAINTEXT", "INTERNAL", "CONTROLLER"], "PLAINTEXT") | dict(
            listeners or {}
        )
        self._home = Path(tempfile.mkdtemp(prefix="outbox-kafka-"))
        self.nodes = [
            KafkaNode(number, self._home / str(number), java, list(protocols), proxied)
            for number in range(1, nodes + 1)
        ]
        super().__init__(self.address("PLAINTEXT"))
        try:
            self._format(self._shared_properties(protocols) | dict(properties or {}), format_args)
            self.start()
        except BaseException:
            self.close()
            raise

    def address(self, listener: str) -> str:
        return ",".join(f"127.0.0.1:{node.advertised[listener]}" for node in self.nodes)

    def leader(self, topic: str, partition: int = 0) -> KafkaNode:
        def find() -> KafkaNode | None:
            leader = self.admin.list_topics(topic, TIMEOUT).topics[topic].partitions[partition].leader
            return next((node for node in self.nodes if node.id == leader), None)

        return wait_until(find, f"a leader of {topic}")

    def start(self) -> None:
        for node in self.nodes:
            node.start(wait=False)
        for node in self.nodes:
            node.start()

    def stop(self) -> None:
        for node in self.nodes:
            node.stop()

    def kill(self) -> None:
        for node in self.nodes:
            node.kill()

    def close(self) -> None:
        self.topics = []
        super().close()
        self.kill()
        for node in self.nodes:
            if node.proxy:
                node.proxy.close()
        shutil.rmtree(self._home, ignore_errors=True)

    def _shared_properties(self, protocols: Mapping[str, str]) -> dict[str, object]:
        count = len(self.nodes)
        voters = (f"{node.id}@127.0.0.1:{node.ports['CONTROLLER']}" for node in self.nodes)
        return PROPERTIES | {
            "controller.quorum.voters": ",".join(voters),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in protocols.items()),
            "default.replication.factor": count,
            "offsets.topic.replication.factor": count,
            "transaction.state.log.replication.factor": count,
            "min.insync.replicas": count // 2 + 1,
            "transaction.state.log.min.isr": count // 2 + 1,
        }

    def _format(self, properties: Mapping[str, object], arguments: Sequence[str]) -> None:
        cluster_id = urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        for node in self.nodes:
            node.configure(properties)
            node.format([f"--cluster-id={cluster_id}", *arguments])
        for node in self.nodes:
            node.wait_formatted()


class EmbeddedKafka(Kafka):
    """librdkafka's own broker. It creates topics on first use, and keeps only 5 MiB a partition."""

    def __init__(self) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": None}
        self._process = spawn(
            [binary("tests/embedded_broker")], Path("/dev/null"), orphan_signal="KILL", **pipes
        )
        super().__init__(self._answer())

    def close(self) -> None:
        self.topics = []
        super().close()
        self._process.communicate(timeout=TIMEOUT)

    def _create(self, name: str, partitions: int, config: dict[str, str], replicas: int | None) -> None:
        assert not config, "the embedded broker has no topic settings"
        assert self._process.stdin is not None
        self._process.stdin.write(f"{partitions} {name}\n".encode())
        self._process.stdin.flush()
        answer = self._answer()
        assert answer == "Success", f"topic {name}: {answer}"

    def _answer(self) -> str:
        assert self._process.stdout is not None
        return self._process.stdout.readline().decode().strip()
