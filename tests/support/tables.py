"""Outbox tables as other stacks make them, each with its application's INSERT."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from .database import Connection, Database


@dataclass(frozen=True)
class ForeignTable:
    """`insert` takes the named parameters topic, key, payload and age (in seconds), and returns the id."""

    name: str
    create: str
    insert: str
    finish: str  # the assignments with which the old relay marks a row
    is_done: str
    id_column: str
    columns: Mapping[str, str]
    has_key: bool = True

    @property
    def settings(self) -> dict[str, object]:
        return {"database.table": self.name, **{f"columns.{k}": v for k, v in self.columns.items()}}

    def write(
        self,
        db: Database,
        topic: str,
        key: str | int = 1,
        payload: object = "{}",
        age: float = 0,
        conn: Connection | None = None,
    ) -> str:
        text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        params = {"topic": topic, "key": key, "payload": text, "age": age}
        return str(
            conn.execute(self.insert, params).fetchall()[0][0] if conn else db.value(self.insert, params)
        )

    def write_history(self, db: Database, topic: str, age: float = 30 * 86400) -> str:
        event = self.write(db, topic, age=age)
        finish = self.finish.replace("now()", f"(now() - interval '{age} s')")
        db.sql(f"UPDATE {self.name} SET {finish} WHERE {self.id_column}::text = %s", (event,))
        return event

    def count(self, db: Database, done: bool) -> int:
        return db.count(f"({self.is_done}) = {done}", table=self.name)


_THEN = "(now() - %(age)s * interval '1 s')"

CLASSIC = ForeignTable(
    name="outbox_messages",
    create="""CREATE TABLE outbox_messages (
        id uuid PRIMARY KEY, event_type varchar(500) NOT NULL, topic varchar(500) NOT NULL,
        payload jsonb NOT NULL, headers jsonb NOT NULL, status integer NOT NULL,
        created_at timestamp NOT NULL,
        processed_at timestamp, retry_count integer DEFAULT 0, error_message varchar(2000),
        locked_by varchar(100), locked_until timestamp, partition_key integer NOT NULL);
        CREATE INDEX ix_outbox_status ON outbox_messages (status, created_at)""",
    insert=f"""INSERT INTO outbox_messages VALUES (gen_random_uuid(), 'OrderCreated', %(topic)s,
        %(payload)s, '{{}}', 0,
        {_THEN} AT TIME ZONE 'UTC', NULL, 0, NULL, NULL, NULL, %(key)s) RETURNING id""",
    finish="status = 1, processed_at = now() AT TIME ZONE 'UTC', locked_by = NULL, locked_until = NULL",
    is_done="status = 1",
    id_column="id",
    columns={},
)

EF_CORE = ForeignTable(
    name='"Messaging"."OutboxMessages"',
    create="""CREATE SCHEMA "Messaging"; CREATE TABLE "Messaging"."OutboxMessages" (
        "Id" uuid PRIMARY KEY, "Type" text NOT NULL, "Content" jsonb NOT NULL,
        "OccurredOnUtc" timestamptz NOT NULL, "ProcessedOnUtc" timestamptz, "Error" text)""",
    insert=f"""INSERT INTO "Messaging"."OutboxMessages" ("Id", "Type", "Content", "OccurredOnUtc",
        "ProcessedOnUtc", "Error")
        VALUES (gen_random_uuid(), %(topic)s, %(payload)s, {_THEN}, NULL, NULL) RETURNING "Id" """,
    finish='"ProcessedOnUtc" = now()',
    is_done='"ProcessedOnUtc" IS NOT NULL',
    id_column='"Id"',
    columns={
        "id": "Id",
        "event_type": "Type",
        "payload": "Content",
        "created_at": "OccurredOnUtc",
        "processed_at": "ProcessedOnUtc",
        "error_message": "Error",
    },
    has_key=False,
)

PRISMA = ForeignTable(
    name='"OutboxEvent"',
    create="""CREATE TABLE "OutboxEvent" (
        "id" text PRIMARY KEY, "eventType" text NOT NULL, "aggregateId" text NOT NULL,
        "payload" text NOT NULL,
        "processed" boolean NOT NULL DEFAULT false,
        "occurredAt" timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP)""",
    insert=f"""INSERT INTO "OutboxEvent" ("id", "eventType", "aggregateId", "payload", "occurredAt")
        VALUES ('c' || md5(random()::text), %(topic)s, %(key)s, %(payload)s, {_THEN} AT TIME ZONE 'UTC')
        RETURNING "id" """,
    finish="processed = true",
    is_done="processed",
    id_column="id",
    columns={
        "id": "id",
        "event_type": "eventType",
        "key": "aggregateId",
        "payload": "payload",
        "created_at": "occurredAt",
        "status": "processed",
    },
)

GO = ForeignTable(
    name="outbox",
    create="""CREATE TYPE outbox_state AS ENUM ('pending', 'sent'); CREATE TABLE outbox (
        id bigserial PRIMARY KEY, topic text NOT NULL, key text, payload bytea NOT NULL,
        status outbox_state NOT NULL DEFAULT 'pending')""",
    insert="INSERT INTO outbox (topic, key, payload) VALUES (%(topic)s, %(key)s, %(payload)s) RETURNING id",
    finish="status = 'sent'",
    is_done="status = 'sent'",
    id_column="id",
    columns={
        "id": "id",
        "topic": "topic",
        "key": "key",
        "payload": "payload",
        "status": "status",
        "pending": "pending",
        "processed": "sent",
    },
)

MAPPED = {"ef_core": EF_CORE, "prisma": PRISMA, "go": GO}
