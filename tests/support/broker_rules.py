"""A proxy that makes a broker behave as other makes do, and notes which topics it is asked about."""

import asyncio
import re

from .kafka import Kafka
from .proxy import Direction, KafkaProxy

PRODUCE, METADATA = 0, 3


def _names(request: bytes) -> list[str] | None:
    """The topics of a Metadata request, or None for all."""
    compact = int.from_bytes(request[2:4]) >= 9
    at = 10 + int.from_bytes(request[8:10]) + compact

    def number(width: int) -> int:
        nonlocal at
        if not compact:
            at += width
            return int.from_bytes(request[at - width : at], signed=True)
        value, shift = 0, 0
        while shift == 0 or request[at - 1] & 0x80:
            value, shift, at = value | (request[at] & 0x7F) << shift, shift + 7, at + 1
        return value - 1

    count, names = number(4), []
    for _ in range(count):
        at += 16 * (int.from_bytes(request[2:4]) >= 10)  # the topic's id
        length = max(number(2), 0)
        names.append(request[at : at + length].decode())
        at += length + compact
    return None if count < 0 else names


class RuledBroker(KafkaProxy):
    """`lookups` has the topics of each Metadata request. The rules may be changed at any time."""

    def __init__(self, kafka: Kafka) -> None:
        self.lookups: list[list[str] | None] = []
        self.max_request = 1 << 30  # a larger one loses its connection
        self.withheld: frozenset[str] = frozenset()  # a request about one of these topics is held back
        self.stalled: bytes | None = None  # Produce requests that hold these bytes are held back
        self.writes: list[tuple[asyncio.StreamReader, bytes]] = []  # each Produce: connection, first bytes
        self.refused: tuple[bytes, int] | None = None  # an error for Produce requests that hold these bytes
        self.refusals = 0
        self._error = 0
        super().__init__(int(kafka.brokers.rpartition(":")[2]))

    async def _read(self, reader: asyncio.StreamReader, direction: Direction) -> bytes:
        if direction == "replies":
            return self._refuse_in(await super()._read(reader, direction))
        length = await reader.readexactly(4)
        if int.from_bytes(length) > self.max_request:
            return b""
        request = await reader.readexactly(int.from_bytes(length))
        kind = int.from_bytes(request[:2])
        if kind == METADATA:
            self.lookups.append(names := _names(request))
            while not self.withheld.isdisjoint(names or ()):
                await asyncio.sleep(0.02)
        if kind == PRODUCE:
            self.writes.append((reader, request[:100]))
            while (stalled := self.stalled) and stalled in request:
                await asyncio.sleep(0.02)
        if kind == PRODUCE and (refused := self.refused) and refused[0] in request:
            # The broker must not write it, so it goes to a topic that does not exist.
            request = request.replace(b"topic-", b"nopic-", 1)
            self._error = refused[1]
        return length + request

    def _refuse_in(self, reply: bytes) -> bytes:
        # The topic's name, a count of one (in two encodings), the partition, and the error.
        answer = rb"nopic-([\w-]+(?:\0\0\0\x01|\x02)\0{3}.)..(?=\xff{8})"
        reply, count = re.subn(
            answer, lambda match: b"topic-" + match[1] + self._error.to_bytes(2), reply, flags=re.DOTALL
        )
        self.refusals += count
        return reply
