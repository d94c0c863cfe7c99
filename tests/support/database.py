"""One database: queries, and writing events as an application would."""

import json
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.rows import dict_row

from .process import Closing
from .waiting import wait_until

if TYPE_CHECKING:
    from .postgres import Postgres

TABLE = "outbox_messages"
WAITING = "outbox_messages_lanes"
NUMBERED = object()

Connection = psycopg.Connection[tuple[Any, ...]]
Parameters = Sequence[Any] | Mapping[str, Any] | None


def _json_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


class Database(Closing):
    """Queries run as the superuser, in autocommit, on a connection that survives restarts of the server.

    Events that are inserted without a payload get {"n": N}, where N rises with each event. That is a record
    of their order which owes nothing to the product.
    """

    def __init__(self, server: "Postgres", name: str) -> None:
        self.server = server
        self.name = name
        self.url = self.url_with()
        self.kind = "stamped"  # of TABLE
        self._connections: list[Connection] = []
        self._shared: Connection | None = None
        self._numbered = 0
        self._lock = threading.Lock()

    @property
    def events(self) -> str:
        """Where the helpers read the state of TABLE's events."""
        return TABLE if self.kind == "stamped" else f"{TABLE}_events"

    def url_with(self, port: int | None = None, user: str | None = None) -> str:
        return f"postgresql://{user or 'postgres'}@127.0.0.1:{port or self.server.port}/{self.name}"

    def connect(self, autocommit: bool = False) -> Connection:
        """A connection of the caller's own, closed with the database at the latest."""
        connection = psycopg.connect(
            self.url,
            autocommit=autocommit,
            prepare_threshold=None,
            client_encoding="UTF8",
            application_name="test",
            options="-c DateStyle=ISO",
        )
        self._connections.append(connection)
        return connection

    def sql(self, query: str, params: Parameters = None) -> list[tuple[Any, ...]]:
        cursor = self._connection().execute(query, params)
        return cursor.fetchall() if cursor.description else []

    def value(self, query: str, params: Parameters = None) -> Any:
        """The first column of the first row, or None without a row."""
        rows = self.sql(query, params)
        return rows[0][0] if rows else None

    def dicts(self, query: str, params: Parameters = None) -> list[dict[str, Any]]:
        return self._connection().cursor(row_factory=dict_row).execute(query, params).fetchall()

    def insert(
        self,
        event_type: str,
        key: str | None = None,
        payload: object = NUMBERED,
        *,
        conn: Connection | None = None,
        table: str = TABLE,
        **columns: object,
    ) -> str:
        """Returns the new event's id. In payload and headers, a str is JSON text and None is NULL."""
        if payload is NUMBERED:
            payload = {"n": self._draw_numbers(1)}
        columns |= {"event_type": event_type, "message_key": key, "payload": _json_text(payload)}
        if "headers" in columns:
            columns["headers"] = _json_text(columns["headers"])
        values = ", ".join(["%s"] * len(columns))
        query = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values}) RETURNING id::text"
        return str((conn or self._connection()).execute(query, list(columns.values())).fetchall()[0][0])

    def insert_many(
        self,
        count: int,
        event_type: str,
        *,
        keys: int = 100,
        size: int = 0,
        prefix: str = "key-",
        conn: Connection | None = None,
        table: str = TABLE,
    ) -> None:
        """Inserts numbered events, padded by `size` bytes, over `keys` keys in turn (0: without a key)."""
        first = self._draw_numbers(count)
        (conn or self._connection()).execute(
            f"""INSERT INTO {table} (event_type, message_key, payload)
                SELECT %s, %s::text || i %% nullif(%s::int, 0),
                       jsonb_build_object('n', %s::bigint + i, 'pad', repeat('x', %s))
                FROM generate_series(0, %s::int - 1) i ORDER BY i""",
            (event_type, prefix, keys, first, size, count),
        )

    def state_of(self, table: str) -> str:
        return self.events if table == TABLE else table

    def row(self, event_id: str, table: str = TABLE) -> dict[str, Any]:
        return self.dicts(f"SELECT * FROM {self.state_of(table)} WHERE id = %s", (event_id,))[0]

    def count(self, where: str = "true", params: Parameters = None, table: str = TABLE) -> int:
        return int(self.value(f"SELECT count(*) FROM {self.state_of(table)} WHERE {where}", params))

    def entries(self, *states: str, where: str = "true", params: Parameters = None) -> int:
        """How many of the rows that match have an entry in one of those states."""
        wanted = ", ".join(f"'{state}'" for state in states or ["waiting"])
        return self.count(
            f"{where} AND outbox_seq IN (SELECT seq FROM {WAITING} WHERE state IN ({wanted}))", params
        )

    def wait_processed(self, count: int | None = None, timeout: float = 60, table: str = TABLE) -> None:
        """Waits until at least `count` rows are processed, or without a count until none is pending."""
        if count is None:
            pending = f"SELECT FROM {self.state_of(table)} WHERE status = 0"
            wait_until(lambda: self.value(f"SELECT NOT EXISTS ({pending})"), "the backlog to drain", timeout)
        else:
            wait_until(lambda: self.count("status = 1", table=table) >= count, f"{count} processed", timeout)

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()

    def _draw_numbers(self, count: int) -> int:
        with self._lock:
            self._numbered += count
            return self._numbered - count + 1

    def _connection(self) -> Connection:
        with self._lock:
            if self._shared is not None:
                try:
                    self._shared.execute("")
                except psycopg.OperationalError:
                    self._shared = None
            if self._shared is None:
                self._shared = self.connect(autocommit=True)
            return self._shared
