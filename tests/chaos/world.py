"""What the faults strike: PostgreSQL, Kafka, three instances with their own links to both, and writers."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg

from chaos.writers import Writers
from support import Database, KafkaCluster, Outbox, Postgres, Proxy, wait_until
from support.proxy import KafkaProxy
from support.receiver import routes
from support.routes import route
from support.traps import delivery_settings, wait_transactions_ended

INSTANCES = 3
LEASE_SECONDS = 2
PATIENCE_SECONDS = 10
SETTINGS = {
    "publisher.workers": 2,
    "publisher.batch_size": 50,
    "publisher.lease": f"{LEASE_SECONDS}s",
    "retry.backoff": "100ms",
    "retention.processed": "10s",
    "retention.interval": "2s",
}
BOTH = 'outboxes = ( { name = "struck"; }, { name = "neighbour"; database = { table = "neighbour"; }; } );'

# Events for the first two topics also go to a topic that they share.
SHARED_TOPIC = "chaos-shared"
FANNED_OUT = ("chaos-0", "chaos-1")
FAN_OUT = routes(route(SHARED_TOPIC, "chaos-[01]", goes_on=True), route(event_type="*"))


class Relay:
    """One instance, through all its restarts."""

    def __init__(self, outbox: Outbox, to_database: Proxy, to_broker: Proxy, config: str | None) -> None:
        assert outbox.db is not None
        self.to_database = to_database
        self.to_broker = to_broker
        self._outbox = outbox
        self._config = config
        self._links = {
            "database.url": outbox.db.url_with(to_database.port),
            "kafka.brokers": to_broker.address,
        }
        self.start()

    def start(self) -> None:
        self.process = self._outbox.start(self._links, config=self._config)

    def stop(self) -> None:
        self.process.stop()


@dataclass(frozen=True)
class World:
    postgres: Postgres
    db: Database
    kafka: KafkaCluster
    topics: list[str]
    outbox: Outbox
    relays: list[Relay]
    writers: Writers
    neighbours: list[Writers]  # of other outboxes, which share the connections and the producers
    fans_out: bool

    @property
    def all_topics(self) -> list[str]:
        own = [topic for writers in [self.writers, *self.neighbours] for topic in writers.topics]
        return own + [SHARED_TOPIC] * self.fans_out

    def destinations(self, topic: str) -> list[str]:
        """Of an event that was written for that topic."""
        return [topic, SHARED_TOPIC] if self.fans_out and topic in FANNED_OUT else [topic]

    def retry_failed(self) -> None:
        self.outbox.run("retry", "--all", expect=None)  # it fails if it meets another fault

    def wait_backlog(self, most: int) -> None:
        """Fails if the instances do not get there by themselves. Failed events are the operator's job.

        A stream that is behind gets one small batch for each of Kafka's transactions. On a busy machine
        that is less than the writers add to the hottest key, so they rest if it takes long.
        """
        backlogs: list[int] = []
        rest_at = time.monotonic() + PATIENCE_SECONDS

        def drained() -> bool:
            self.writers.resting = time.monotonic() > rest_at
            with suppress(psycopg.OperationalError):
                backlogs.append(self.db.count("status <> 1"))
                if backlogs[-1] <= most:
                    return True
                if self.db.count("status = 2"):
                    self.retry_failed()
            return False

        try:
            wait_until(drained, f"the backlog to fall to {most}", 180)
        except AssertionError as late:
            status = self.outbox.run("status", expect=None).stdout
            late.add_note(f"It was {backlogs[:: len(backlogs) // 20 + 1]}.\n{status}")
            raise
        finally:
            self.writers.resting = False

    def settle(self) -> None:
        self.wait_backlog(0)
        for neighbour in self.neighbours:
            self.db.wait_processed(timeout=180, table=f"{neighbour.table}_events")
        for relay in self.relays:
            relay.stop()
        for topic in self.all_topics:
            wait_transactions_ended(self.kafka, topic)


@contextmanager
def open_world(
    directory: Path, delivery: str, kind: str, with_neighbour: bool = False, fans_out: bool = False
) -> Iterator[World]:
    with ExitStack() as stack:
        own = stack.enter_context
        postgres = own(Postgres())
        db = own(postgres.create_database())
        kafka = own(KafkaCluster(heap="512m"))
        topics = [kafka.topic(f"chaos-{n}") for n in range(INSTANCES)]
        links = [(own(Proxy(postgres.port)), own(KafkaProxy(kafka.nodes[0].port))) for _ in range(INSTANCES)]
        outbox = own(Outbox(directory, db, kafka))
        outbox.settings = SETTINGS | delivery_settings(kafka, delivery)
        outbox.migrate(kind)
        neighbours = []
        if with_neighbour:
            outbox.migrate(kind, settings={"database.table": "neighbour"})
            neighbours.append(Writers(db, [kafka.topic("chaos-neighbour")], "neighbour"))
        if fans_out:
            kafka.topic(SHARED_TOPIC)
        config = BOTH * with_neighbour + FAN_OUT * fans_out
        relays = [Relay(outbox, *link, config or None) for link in links]
        yield World(postgres, db, kafka, topics, outbox, relays, Writers(db, topics), neighbours, fans_out)
