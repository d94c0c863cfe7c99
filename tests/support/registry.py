"""Schema registries on loopback: Apicurio's, and a stand-in for faults, logins and TLS."""

import json
import shutil
import ssl
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient

from .brokers import QUICK_START
from .names import free_port
from .paths import CACHE
from .process import Closing, end, read_log, spawn
from .receiver import Answer, Receiver, Request
from .waiting import wait_until


def _text(schema: object) -> str:
    return schema if isinstance(schema, str) else json.dumps(schema)


class Apicurio(Closing):
    """Apicurio Registry, in memory. `client` is confluent-kafka's."""

    def __init__(self) -> None:
        archive = next((CACHE / "apicurio").glob("*.tar.gz"), None)
        if not archive:
            raise FileNotFoundError(f"Apicurio Registry is not in {CACHE}; run scripts/setup apicurio")
        self._home = Path(tempfile.mkdtemp(prefix="outbox-apicurio-"))
        shutil.unpack_archive(archive, self._home)
        port = free_port()
        java = [
            "java",
            *QUICK_START,
            "-Xmx400M",
            "-Dquarkus.http.host=127.0.0.1",
            f"-Dquarkus.http.port={port}",
        ]
        self._process = spawn([*java, "-jar", *self._home.glob("*.jar")], self._home / "log", cwd=self._home)
        self.url = f"http://127.0.0.1:{port}/apis/ccompat/v6"
        self.client = SchemaRegistryClient({"url": self.url, "timeout": 120})
        try:
            wait_until(self._has_started, "Apicurio Registry to start", 180)
            # Its first answers take longer than the publisher waits.
            self.register("first", '"string"')
            self.client.get_latest_version("first")
        except BaseException:
            self.close()
            raise

    def register(self, subject: str, schema: object, kind: str = "AVRO", **references: str) -> int:
        """Returns the schema's id. Each reference is a name, and the subject whose first version it means."""
        referred = [SchemaReference(name, source, 1) for name, source in references.items()]
        return self.client.register_schema(subject, Schema(_text(schema), kind, referred))

    def close(self) -> None:
        end(self._process)
        shutil.rmtree(self._home)

    def _has_started(self) -> bool:
        log = read_log(self._home / "log")
        assert self._process.poll() is None, f"Apicurio Registry has exited:\n{log[-4000:]}"
        return "Listening on" in log


class StandIn(Receiver):
    """Answers the publisher's questions as Confluent's API does, unless `fault` gives an answer first."""

    def __init__(self, port: int = 0, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(port, tls)
        self.url = self.url.removesuffix("/hook")
        self.documents: dict[str, Any] = {"/schemas/types": ["AVRO", "JSON", "PROTOBUF"]}
        self.fault: Callable[[Request], Answer | None] = lambda _: None
        self.answer = lambda request: self.fault(request) or self._look_up(request)
        self._subjects: list[str] = []

    def register(self, subject: str, schema: object, kind: str = "AVRO", **references: str) -> int:
        """As Apicurio's."""
        self._subjects.append(subject)
        number, version = len(self._subjects), self._subjects.count(subject)
        referred = [{"name": name, "subject": source, "version": 1} for name, source in references.items()]
        document = {"schema": _text(schema), "references": referred}
        if kind != "AVRO":
            document["schemaType"] = kind
        self.documents[f"/schemas/ids/{number}"] = document
        for name in (version, "latest"):
            path = f"/subjects/{quote(subject, safe='')}/versions/{name}"
            self.documents[path] = document | {"id": number, "subject": subject, "version": version}
        return number

    def _look_up(self, request: Request) -> Answer:
        if request.path not in self.documents:
            return Answer(404, b'{"error_code": 40401, "message": "Not found"}')
        return Answer(200, json.dumps(self.documents[request.path]).encode())


def record(name: str, /, **fields: object) -> dict[str, Any]:
    """An Avro record. A field that is given as a pair has a type and a default."""
    return {
        "type": "record",
        "name": name,
        "fields": [
            {"name": field, "type": kind[0], "default": kind[1]}
            if isinstance(kind, tuple)
            else {"name": field, "type": kind}
            for field, kind in fields.items()
        ],
    }


def logical(kind: str, name: str, **more: object) -> dict[str, object]:
    return {"type": kind, "logicalType": name, **more}


def schema_route(topic: str, format: str = "avro", **members: object) -> str:
    """One member of a configuration's `routes`, by default for the events whose type is the topic's name."""
    members = {"event_type": topic, "topic": topic, "format": format, **members}
    return "{ " + " ".join(f"{member} = {json.dumps(value)};" for member, value in members.items()) + " }"


def schema_id_of(value: bytes | None) -> int:
    assert value is not None
    assert value[0] == 0, "the value does not begin as Confluent's clients expect"
    return int.from_bytes(value[1:5])
