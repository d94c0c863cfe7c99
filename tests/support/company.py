"""Several databases and tenant schemas, served from one configuration file."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from . import invariant
from .database import TABLE, Database
from .outbox import Outbox
from .postgres import Postgres
from .waiting import wait_until


@dataclass(frozen=True)
class Place:
    """Where one outbox is."""

    name: str
    db: Database
    table: str = TABLE

    def write(self, topic: str, count: int = 10, **options: Any) -> None:
        options = {"keys": 3, "prefix": f"{self.name}-", **options}
        self.db.insert_many(count, topic, table=self.table.replace("%", "%%"), **options)

    def count(self, where: str = "true") -> int:
        return int(self.db.value(f"SELECT count(*) FROM {self.events} WHERE {where}"))

    @property
    def events(self) -> str:
        return f"{self.table}_events"


def entry(name: str, url: str, more: str = "", **database: str) -> str:
    settings = "".join(f'{setting} = "{value}"; ' for setting, value in {"url": url, **database}.items())
    return f'{{ name = "{name}"; database = {{ {settings}}}; {more} }}'


class Company:
    """Each change rewrites the file, which is that of all later calls of `outbox`."""

    def __init__(self, outbox: Outbox, postgres: Postgres, cleanup: ExitStack) -> None:
        self.outbox = outbox
        self.file = outbox.directory / "company.conf"
        self.entries: dict[str, str] = {}
        self.places: dict[str, Place] = {}
        self.top = ""
        self._postgres = postgres
        self._cleanup = cleanup
        outbox.env["OUTBOX_CONFIG"] = str(self.file)

    def database(self) -> Database:
        db = self._postgres.create_database()
        self._cleanup.callback(self._postgres.drop_database, db)
        return db

    def save(self) -> None:
        entries = ",\n  ".join(self.entries.values())
        self.file.write_text(f"{self.top}\noutboxes = (\n  {entries} );\n")

    def service(
        self,
        name: str,
        db: Database | None = None,
        more: str = "",
        table: str = TABLE,
        url: str | None = None,
    ) -> Place:
        db = db or self.database()
        self.entries[name] = entry(name, url or db.url, more, table=table)
        self.places[name] = Place(name, db, table)
        self.save()
        return self.places[name]

    def tenants(
        self, count: int, db: Database | None = None, more: str = "", name: str = "tenants"
    ) -> list[Place]:
        db = db or self.database()
        self.entries[name] = entry(name, db.url, more, schemas="tenant_*")
        self.save()
        return [self.tenant(db, f"tenant_{number:02}", name) for number in range(count)]

    def tenant(self, db: Database, schema: str, name: str = "tenants") -> Place:
        quoted = '"' + schema.replace('"', '""') + '"'
        db.sql(f"CREATE SCHEMA {quoted}")
        place = self.places[f"{name}/{schema}"] = Place(f"{name}/{schema}", db, f"{quoted}.{TABLE}")
        return place

    def reports(self, *args: object, **options: Any) -> dict[str, Any]:
        """A command's JSON, by outbox."""
        return {report["outbox"]: report for report in self.outbox.json(*args, **options)["outboxes"]}

    def wait_processed(self, places: Iterable[Place] | None = None) -> None:
        for place in places or self.places.values():
            wait_until(lambda: place.count("status = 0") == 0, f"the backlog of {place.name} to drain")  # noqa: B023

    def verify(self, topic: str, duplicates: bool = False) -> int:
        """The topic has exactly the events of that type, each stream's in order. Returns their count."""
        kafka = self.outbox.kafka
        assert kafka is not None
        ranks = {
            event_id: (True, number)
            for place in self.places.values()
            for event_id, number in place.db.sql(
                f"SELECT id::text, (payload->>'n')::bigint FROM {place.events} WHERE event_type = '{topic}'"
            )
        }
        wait_until(lambda: {message.id for message in kafka.read(topic)} >= ranks.keys(), "every event")
        messages = kafka.read(topic)
        firsts = invariant.first_arrivals(messages)
        assert firsts.keys() == ranks.keys()
        invariant.check_order(firsts, ranks)
        assert duplicates or len(messages) == len(firsts), f"{len(messages) - len(firsts)} duplicates"
        return len(firsts)
