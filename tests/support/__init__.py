"""Throwaway servers, a runner for the built program, and checks. docs/development.md shows them in use."""

from .brokers import EmbeddedKafka, KafkaCluster, KafkaNode
from .database import Database
from .invariant import Delivery
from .kafka import Kafka, Message
from .names import free_port, unique
from .outbox import Instance, Outbox, Result
from .postgres import Postgres
from .proxy import Proxy
from .waiting import stays, wait_until

__all__ = [
    "Database",
    "Delivery",
    "EmbeddedKafka",
    "Instance",
    "Kafka",
    "KafkaCluster",
    "KafkaNode",
    "Message",
    "Outbox",
    "Postgres",
    "Proxy",
    "Result",
    "free_port",
    "stays",
    "unique",
    "wait_until",
]
