"""A loopback TCP proxy that puts faults between the program and a server."""

import asyncio
import contextlib
import socket
import threading
import time
from collections.abc import Coroutine
from typing import Any, Literal

from .names import free_port
from .process import Closing

HOST = "127.0.0.1"
Direction = Literal["requests", "replies"]
Chunks = asyncio.Queue[tuple[float, bytes]]


class Proxy(Closing):
    """Forwards `port` to `target_port` on a thread of its own. A fault is in force when its call returns."""

    def __init__(self, target_port: int) -> None:
        self.target_port = target_port
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.accepted = 0
        self._delay = 0.0
        self._open = {"requests": asyncio.Event(), "replies": asyncio.Event()}
        self._links: set[asyncio.Task[None]] = set()
        self._listener: asyncio.Server | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.restore()

    def cut(self) -> None:
        """Closes the open connections, and drops the bytes that they held."""
        self._call(self._cut())

    def refuse(self) -> None:
        """Closes the open connections, and refuses new ones."""
        self._call(self._refuse())

    def silence(self, direction: Direction | Literal["both"] = "both") -> None:
        """Holds all bytes back, on old and new connections, until restore() delivers or cut() drops them."""
        self._call(self._silence(direction))

    def delay(self, seconds: float) -> None:
        """Adds latency each way, so a round trip takes twice this much longer."""
        self._delay = seconds

    def restore(self) -> None:
        self._delay = 0
        self._call(self._restore())

    def close(self) -> None:
        if not self._loop.is_closed():
            self.refuse()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _call(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result(60)

    async def _cut(self) -> None:
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)

    async def _refuse(self) -> None:
        if self._listener:
            self._listener.close()
            self._listener = None
        await self._cut()

    async def _silence(self, direction: str) -> None:
        for name, gate in self._open.items():
            if direction in (name, "both"):
                gate.clear()

    async def _restore(self) -> None:
        for gate in self._open.values():
            gate.set()
        if not self._listener:
            self._listener = await asyncio.start_server(self._accept, HOST, self.port, family=socket.AF_INET)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not self._listener:
            writer.transport.abort()
            return
        self.accepted += 1
        link = self._loop.create_task(self._link(reader, writer))
        self._links.add(link)
        link.add_done_callback(self._links.discard)
        link.add_done_callback(lambda _: writer.close())

    async def _link(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        try:
            from_server, to_server = await asyncio.open_connection(HOST, self.target_port)
        except OSError:
            return
        requests: Chunks = asyncio.Queue(256)
        replies: Chunks = asyncio.Queue(256)
        senders = [
            asyncio.create_task(self._send(requests, to_server, "requests")),
            asyncio.create_task(self._send(replies, to_client, "replies")),
        ]
        receivers = [
            asyncio.create_task(self._receive(from_client, requests, "requests")),
            asyncio.create_task(self._receive(from_server, replies, "replies")),
        ]
        try:
            await asyncio.wait(senders, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in senders + receivers:
                task.cancel()
            to_server.close()
            await asyncio.gather(*senders, *receivers, return_exceptions=True)

    async def _read(self, reader: asyncio.StreamReader, direction: Direction) -> bytes:
        del direction
        return await reader.read(1 << 16)

    async def _receive(self, reader: asyncio.StreamReader, chunks: Chunks, direction: Direction) -> None:
        with contextlib.suppress(OSError, EOFError):
            while data := await self._read(reader, direction):
                await chunks.put((time.monotonic() + self._delay, data))
        await chunks.put((0, b""))

    async def _send(self, chunks: Chunks, writer: asyncio.StreamWriter, direction: Direction) -> None:
        with contextlib.suppress(OSError):
            while True:
                due, data = await chunks.get()
                await asyncio.sleep(due - time.monotonic())
                await self._open[direction].wait()
                if not data:
                    return
                writer.write(data)
                await writer.drain()


class KafkaProxy(Proxy):
    """Stands before a single plaintext broker that others use too.

    A client follows the address that the broker advertises, so that is replaced in the replies.
    """

    async def _read(self, reader: asyncio.StreamReader, direction: Direction) -> bytes:
        if direction == "requests":
            return await super()._read(reader, direction)
        length = await reader.readexactly(4)
        reply = await reader.readexactly(int.from_bytes(length))
        host = HOST.encode()
        return length + reply.replace(host + self.target_port.to_bytes(4), host + self.port.to_bytes(4))
