"""An HTTP destination on loopback that records what it is sent."""

import json
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .process import Closing
from .waiting import wait_until


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]  # names in lower case
    body: bytes
    connection: int  # the client's port
    time: float  # of time.monotonic()

    @property
    def id(self) -> str:
        return self.headers["idempotency-key"]

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Answer:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Receiver"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        request = Request(self.path, headers, body, self.client_address[1], time.monotonic())
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is None:
            self.close_connection = True
            return
        if answer.status // 100 == 2:
            self.server.accepted.append(request)
        self.send_response_only(answer.status)
        for name, value in {"Content-Length": str(len(answer.body)), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    do_GET = do_POST  # so that a followed redirect shows

    def handle(self) -> None:
        with suppress(ConnectionError, ssl.SSLError):
            super().handle()


class Receiver(Closing, ThreadingHTTPServer):
    """`answer` runs on a thread for each connection and may block. None hangs up without an answer."""

    request_queue_size = 4096

    def __init__(self, port: int = 0, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook"
        self.requests: list[Request] = []
        self.accepted: list[Request] = []
        self.answer: Callable[[Request], Answer | None] = lambda _: Answer()
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def hold(self, _: Request) -> Answer:
        """An `answer` that waits for `released`."""
        self.released.wait()
        return Answer()

    def wait_for(self, count: int) -> list[Request]:
        wait_until(lambda: len(self.requests) >= count, f"{count} requests")
        return list(self.requests)

    def assert_in_order(self, keys: int) -> None:
        """For the events of one Database.insert_many: each key's were first accepted in their order."""
        latest: dict[int, int] = {}
        for number in dict.fromkeys(request.json()["n"] for request in self.accepted):
            assert number > latest.get(number % keys, 0), f"event {number} came after {latest[number % keys]}"
            latest[number % keys] = number

    def close(self) -> None:
        self.released.set()
        self.shutdown()
        self.server_close()


def http_route(url: str, event_type: str = "hook", name: str = "erp", **members: str | int) -> str:
    """One member of a configuration's `routes`."""
    members = {"event_type": event_type, "name": name, "url": url, **members}
    return "{ " + " ".join(f"{member} = {json.dumps(value)};" for member, value in members.items()) + " }"


def routes(*members: str) -> str:
    return f"routes = ( {', '.join(members)} );\n"
