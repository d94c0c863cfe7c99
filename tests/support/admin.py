"""An instance with its admin port open, and a client of that port."""

import http.client
import json
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import Message
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from .names import free_port
from .outbox import Config, Outbox, Settings
from .waiting import wait_until

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
IDLE = {"publisher.enabled": False, "kafka.brokers": f"127.0.0.1:{free_port()}"}  # never contacted


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


class Admin:
    """Starts an instance, and returns once it is alive. The `outbox` stops it."""

    def __init__(self, outbox: Outbox, settings: Settings = None, config: Config = None) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        own = {"admin.listen": f"127.0.0.1:{self.port}", "admin.token": TOKEN}
        self.instance = outbox.start({**own, **(settings or {})}, config=config)
        wait_until(self._is_alive, "the admin port")

    def _is_alive(self) -> bool:
        assert self.instance.running, self.instance.log
        with suppress(ConnectionError):
            return self.request("/healthz").status == 200
        return False

    def request(
        self,
        path: str,
        headers: Mapping[str, str] | None = None,
        body: object = None,
        source: str = "127.0.0.1",
    ) -> Reply:
        """A GET, or with a body a POST: bytes as they are, and anything else as JSON."""
        headers = dict(headers or {})
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        if data is not body:
            headers.setdefault("Content-Type", "application/json")
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, 60, (source, 0))) as connection:
            connection.request("GET" if data is None else "POST", path, data, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def api(self, path: str, body: object = None) -> Any:
        reply = self.request(f"/api/{path}", BEARER, body)
        assert reply.status == 200, reply.text
        return reply.json()

    def is_ready(self) -> bool:
        reply = self.request("/readyz")
        assert reply.status in (200, 503), reply.text
        return reply.status == 200

    def metrics(self) -> dict[str, float]:
        """Each sample by its name; a bucket's name is followed by its bound, as in `x_bucket:0.5`."""
        reply = self.request("/metrics")
        assert reply.status == 200, reply.text
        return {
            sample.name + (f":{sample.labels['le']}" if "le" in sample.labels else ""): sample.value
            for family in text_string_to_metric_families(reply.text)
            for sample in family.samples
        }

    def wait_metrics(self, **expected: float) -> dict[str, float]:
        """The names are without `outbox_`."""
        seen: dict[str, float] = {}

        def matches() -> bool:
            seen.clear()
            seen.update(self.metrics())
            return all(seen.get(f"outbox_{name}") == value for name, value in expected.items())

        try:
            wait_until(matches, f"the metrics {expected}")
        except AssertionError as late:
            raise AssertionError(f"{late}; the last were {seen}") from None
        return seen
