"""Adds each order to a projection exactly once, and prints the inbox's answer to each delivery.

python consumer.py postgresql:///reports localhost:9092 orders monthly
"""

import argparse
import signal
import socket
import sys
import threading

import psycopg
from confluent_kafka import Consumer, Message

ACCEPT = "SELECT inbox_accept(%s, convert_from(%s, 'UTF8'), convert_from(%s, 'UTF8'), %s::bytea)"
ADD_ORDER = """
    INSERT INTO sales (projection, orders, total)
    VALUES (%s, 1, (convert_from(%s, 'UTF8')::jsonb ->> 'total')::numeric)
    ON CONFLICT (projection) DO UPDATE SET orders = sales.orders + 1, total = sales.total + excluded.total
"""


def apply(connection: psycopg.Connection, projection: str, message: Message) -> str:
    """The inbox's mark and the effect commit together, or neither does."""
    headers = dict(message.headers() or [])
    source, event_id = headers.get("ce_source"), headers.get("ce_id")
    with connection.transaction():
        [(answer,)] = connection.execute(ACCEPT, (projection, source, event_id, message.value()))
        if answer == "new":
            connection.execute(ADD_ORDER, (projection, message.value()))
    return str(answer)


def consume(connection: psycopg.Connection, consumer: Consumer, projection: str) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    while not stopping.is_set():
        message = consumer.poll(0.2)
        if message is None:
            continue
        if message.error():
            print(message.error(), file=sys.stderr)
            continue
        answer = apply(connection, projection, message)
        # Only after the commit: a crash in between repeats the delivery, and the inbox catches that.
        consumer.store_offsets(message)
        print(answer, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("database_url", "brokers", "topic", "projection"):
        parser.add_argument(name)
    arguments = parser.parse_args()

    consumer = Consumer(
        {
            "bootstrap.servers": arguments.brokers,
            "group.id": arguments.projection,
            "group.instance.id": socket.gethostname(),  # a restart gets its partitions back at once
            "auto.offset.reset": "earliest",
            "enable.auto.offset.store": False,
        }
    )
    consumer.subscribe([arguments.topic])
    try:
        with psycopg.connect(arguments.database_url, autocommit=True) as connection:
            consume(connection, consumer, arguments.projection)
    finally:
        consumer.close()


if __name__ == "__main__":
    main()
