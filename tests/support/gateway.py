"""A sign-in proxy in front of an admin port, which serves the page under /outbox/."""

import http.client
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .process import Closing

PREFIX = "/outbox"
SETTINGS = {
    "admin.token": None,
    "admin.email_header": "X-Forwarded-Email",
    "admin.email_domains": "example.com",
    "admin.trusted_proxies": "127.0.0.1",
}


class _Handler(BaseHTTPRequestHandler):
    server: "Gateway"

    def do_GET(self) -> None:
        if self.path == "/sign-in":
            self.server.is_signed_in = True
            self.answer(302, {"Location": f"{PREFIX}/"})
        elif not self.server.is_signed_in:
            self.answer(302, {"Location": "/sign-in"})
        else:
            self.forward()

    do_POST = do_GET

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**dict(self.headers.items()), "X-Forwarded-Email": "ann@example.com"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.target_port, 60)) as target:
            try:
                target.request(self.command, self.path.removeprefix(PREFIX), body, headers)
                reply = target.getresponse()
                answer = reply.status, dict(reply.getheaders()), reply.read()
            except OSError:
                answer = 502, {"Content-Type": "text/html"}, b"<h1>Bad gateway</h1>"
        self.answer(*answer)

    def answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()


class Gateway(Closing, ThreadingHTTPServer):
    """Whoever follows its redirect is signed in as ann@example.com, until `is_signed_in` is cleared."""

    request_queue_size = 64

    def __init__(self, target_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target_port = target_port
        self.is_signed_in = False
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}/"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
