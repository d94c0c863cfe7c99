"""The tables that the contenders read, and the same events in each."""

from dataclasses import dataclass, field, replace

from support import Database, debezium

PAYLOAD_BYTES = 500
KEYS = 1000
ROWS_PER_TRANSACTION = 1000

# Event number i, with PAYLOAD_BYTES of text. The programs in tools/ read the number back.
_PADDING = PAYLOAD_BYTES - len('{"n": "000000000", "pad": ""}')
PAYLOAD = f"jsonb_build_object('n', lpad(i::text, 9, '0'), 'pad', rpad('', {_PADDING}, md5(i::text)))"


@dataclass(frozen=True)
class Table:
    """`values` are in terms of the event's number `i` and its `key`."""

    name: str
    columns: str
    values: str
    definition: str = ""
    migrated: bool = True
    flags: tuple[str, ...] = ()
    settings: dict[str, object] = field(default_factory=dict)

    def insert(self, numbers: str, keys: int = KEYS) -> str:
        """An INSERT of the events whose numbers the query gives."""
        source = f"(SELECT i, mod(i, {keys}) AS key FROM ({numbers}) numbers (i)) events"
        return f"INSERT INTO {self.name} ({self.columns}) SELECT {self.values} FROM {source}"

    def load(self, db: Database, events: int, keys: int = KEYS) -> None:
        """In small transactions, as logical decoding would spill large ones to disk."""
        last = f"least(head + {ROWS_PER_TRANSACTION}, {events}) - 1"
        db.sql(
            f"""DO $$ BEGIN FOR head IN 0..{events - 1} BY {ROWS_PER_TRANSACTION} LOOP
                    SET LOCAL synchronous_commit = off;
                    {self.insert(f"SELECT generate_series(head, {last})", keys)};
                    COMMIT;
                END LOOP; END $$"""
        )


_CLASSIC_COLUMNS = "id, event_type, topic, payload, headers, status, created_at, partition_key"
_CLASSIC_VALUES = f"gen_random_uuid(), 'order.created', '', {PAYLOAD}, '{{}}', 0, clock_timestamp(), key"

OWN = Table("outbox_messages", _CLASSIC_COLUMNS, _CLASSIC_VALUES)
UNSTAMPED = replace(OWN, settings={"publisher.stamp_rows": False})
APPEND_ONLY = replace(OWN, flags=("--append-only",))
CLASSIC = Table(
    "outbox_messages",
    _CLASSIC_COLUMNS,
    _CLASSIC_VALUES,
    """CREATE TABLE outbox_messages (
           id uuid PRIMARY KEY, event_type varchar(500) NOT NULL, topic varchar(500) NOT NULL,
           payload jsonb NOT NULL, headers jsonb NOT NULL, status integer NOT NULL,
           created_at timestamp NOT NULL, processed_at timestamp, retry_count integer DEFAULT 0,
           error_message varchar(2000), locked_by varchar(100), locked_until timestamp,
           partition_key integer NOT NULL);
       CREATE INDEX ON outbox_messages (created_at) WHERE status = 0""",
    migrated=False,
)
MAPPED = Table(
    "order_events",
    "type, order_id, body",
    f"'order.created', key, {PAYLOAD}",
    """CREATE TABLE order_events (
           id uuid PRIMARY KEY DEFAULT gen_random_uuid(), type text NOT NULL, order_id text NOT NULL,
           body jsonb NOT NULL, created_at timestamptz NOT NULL DEFAULT now(), sent_at timestamptz)""",
    settings={
        "database.table": "order_events",
        "columns.id": "id",
        "columns.event_type": "type",
        "columns.key": "order_id",
        "columns.payload": "body",
        "columns.created_at": "created_at",
        "columns.processed_at": "sent_at",
    },
)
MAPPED_WITH_INDEX = replace(
    MAPPED, definition=f"{MAPPED.definition}; CREATE INDEX ON order_events (created_at) WHERE sent_at IS NULL"
)
DEBEZIUM = Table(
    "outbox",
    "aggregatetype, aggregateid, type, payload",
    f"'order', key, 'order.created', {PAYLOAD}",
    debezium.TABLE_SQL,
    migrated=False,
)


def load_processed(db: Database, rows: int, payload: str, age: str) -> None:
    """Fills the empty own table with rows that were published long ago. Its indexes are built afterwards."""
    indexes = db.sql(
        "SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index"
        " WHERE indrelid = 'outbox_messages'::regclass AND NOT indisprimary"
    )
    db.sql(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
    db.sql("ALTER TABLE outbox_messages DROP CONSTRAINT outbox_messages_pkey")
    db.sql(
        f"""INSERT INTO outbox_messages (event_type, partition_key, payload, status, created_at, processed_at)
            SELECT 'order.created', mod(i, {KEYS}), {payload}, 1, at, at
            FROM (SELECT i, now() - interval '{age}' + i * interval '1 ms' AS at
                  FROM (SELECT generate_series(1, {rows}) AS i) numbers) events"""
    )
    db.sql("ALTER TABLE outbox_messages ADD PRIMARY KEY (id)")
    for _, definition in indexes:
        db.sql(definition)
