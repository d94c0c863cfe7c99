"""The tests' own client of a Kafka cluster: topics, and reading them back."""

import json
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import confluent_kafka
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec
from confluent_kafka.cimpl import NewTopic

from .names import unique
from .process import Closing
from .waiting import wait_until

TIMEOUT = 60


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    header_list: list[tuple[str, bytes | None]]
    timestamp_ms: int

    @property
    def headers(self) -> dict[str, str]:
        return {name: (value or b"").decode() for name, value in self.header_list}

    @property
    def id(self) -> str | None:
        headers = self.headers
        return headers.get("id") or headers.get("ce_id") or headers.get("MessageId")

    def json(self) -> Any:
        assert self.value is not None, "a tombstone has no JSON"
        return json.loads(self.value)


def _copy(received: confluent_kafka.Message) -> Message:
    raw: Any = received
    place = raw.topic(), raw.partition(), raw.offset()
    return Message(*place, raw.key(), raw.value(), raw.headers() or [], raw.timestamp()[1])


class Kafka(Closing):
    """`topics` lists what topic() has created."""

    def __init__(self, brokers: str, client_properties: Mapping[str, Any] | None = None) -> None:
        self.brokers = brokers
        self.topics: list[str] = []
        self._properties = {
            "bootstrap.servers": brokers,
            "socket.nagle.disable": True,
            "reconnect.backoff.max.ms": 500,
            "logger": logging.getLogger("kafka"),
            **(client_properties or {}),
        }

    @cached_property
    def admin(self) -> AdminClient:
        return AdminClient(self._properties)

    def consumer(self, **properties: Any) -> Consumer:
        """A consumer for the caller to close. Underscores in a property's name stand for dots."""
        defaults = {"group.id": unique("reader"), "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        return Consumer(self._with(defaults | {"auto.offset.reset": "earliest"} | properties))

    def producer(self, **properties: Any) -> Producer:
        return Producer(self._with(properties))

    def topic(
        self,
        name: str | None = None,
        *,
        partitions: int = 3,
        config: Mapping[str, object] | None = None,
        replicas: int | None = None,
        create: bool = True,
    ) -> str:
        """Creates a topic, by default under a new name, and waits until it can be written to."""
        name = name or unique("topic").replace("_", "-")
        if create:
            self._create(
                name, partitions, {key: str(value) for key, value in (config or {}).items()}, replicas
            )
            self.topics.append(name)
        return name

    def delete_topic(self, name: str) -> None:
        self.admin.delete_topics([name])[name].result(TIMEOUT)
        if name in self.topics:
            self.topics.remove(name)

    def read(self, topic: str, *, committed: bool = True) -> list[Message]:
        """All that the topic holds now, by partition and offset."""
        isolation = "read_committed" if committed else "read_uncommitted"
        consumer = self.consumer(isolation_level=isolation, enable_partition_eof=True)
        try:
            partitions = wait_until(
                lambda: consumer.list_topics(topic, TIMEOUT).topics[topic].partitions, f"the topic {topic}"
            )
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])
            messages = self._read_to_end(consumer, set(partitions))
        finally:
            consumer.close()
        return sorted(messages, key=lambda message: (message.partition, message.offset))

    def wait_for(self, topic: str, count: int, timeout: float = 60) -> list[Message]:
        """All of the topic's messages, once there are at least `count`."""

        def enough() -> list[Message] | None:
            messages = self.read(topic)
            return messages if len(messages) >= count else None

        return wait_until(enough, f"{count} messages on {topic}", timeout)

    def close(self) -> None:
        """Deletes the topics that this client created."""
        if self.topics:
            for deletion in self.admin.delete_topics(self.topics).values():
                deletion.exception(TIMEOUT)
        self.topics = []
        vars(self).pop("admin", None)

    def _with(self, properties: Mapping[str, Any]) -> dict[str, Any]:
        return self._properties | {name.replace("_", "."): value for name, value in properties.items()}

    def _create(self, name: str, partitions: int, config: dict[str, str], replicas: int | None) -> None:
        request = NewTopic(name, partitions, replicas or -1, config=config)
        self.admin.create_topics([request])[name].result(TIMEOUT)

        def has_leaders() -> bool:
            # list_offsets would keep a "no such topic" from a broker that had not yet heard of it.
            if self.admin.list_topics(name, TIMEOUT).topics[name].error:
                return False
            ends = {TopicPartition(name, number): OffsetSpec.latest() for number in range(partitions)}
            return not any(answer.exception(TIMEOUT) for answer in self.admin.list_offsets(ends).values())

        wait_until(has_leaders, f"the leaders of {name}")

    @staticmethod
    def _read_to_end(consumer: Consumer, unfinished: set[int]) -> list[Message]:
        messages = []
        deadline = time.monotonic() + TIMEOUT
        while unfinished:
            assert time.monotonic() < deadline, f"partitions {sorted(unfinished)} did not answer"
            for received in consumer.consume(10_000, 0.02):
                deadline = time.monotonic() + TIMEOUT
                if (error := received.error()) is None:
                    messages.append(_copy(received))
                elif error.code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(received.partition())
                else:
                    raise KafkaException(error)
        return messages
