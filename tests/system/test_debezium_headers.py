"""Columns that are sent as headers, beside what Debezium's outbox router sends for them."""

from support import unique
from support.debezium import TABLE_SQL, Debezium

UUID = "0b6f3c1e-6d0a-4c58-9d55-2f1f6f1f7a42"
LEFT_OUT = "no such header"

# A column's type: its value, Debezium's header, and ours. docs/formats.md lists the same.
HEADERS = {
    "timestamp": ("2024-02-29 23:59:58.123456", "1709251198123456", "2024-02-29 23:59:58.123456"),
    "timestamp(3)": ("2024-02-29 23:59:58.12", "1709251198120", "2024-02-29 23:59:58.12"),
    "timestamp(0)": ("2024-02-29 23:59:58", "1709251198000", "2024-02-29 23:59:58"),
    "timestamptz": (
        "2024-03-01 00:59:58.123456+01",
        "2024-02-29T23:59:58.123456Z",
        "2024-02-29 23:59:58.123456+00",
    ),
    "timestamptz(0)": ("2024-03-01 00:59:58+01", "2024-02-29T23:59:58Z", "2024-02-29 23:59:58+00"),
    "date": ("2024-02-29", "19782", "2024-02-29"),
    "time": ("23:59:58.123456", "86398123456", "23:59:58.123456"),
    "time(3)": ("23:59:58.12", "86398120", "23:59:58.12"),
    "timetz": ("00:59:58.123456+01", "23:59:58.123456Z", "00:59:58.123456+01"),
    "interval": ("1 day 2 seconds", "86402000000", "1 day 00:00:02"),
    "bytea": ("abc", "YWJj", r"\x616263"),
    "float8": ("2", "2.0", "2"),
    "text": (None, None, LEFT_OUT),
    "numeric(10,2)": ("19.90", "19.90", "19.90"),
    "boolean": ("true", "true", "true"),
    "bigint": ("-7", "-7", "-7"),
    "uuid": (UUID, UUID, UUID),
    "jsonb": ('{"a":1}', '{"a": 1}', '{"a": 1}'),
}


def header(message, name):
    values = dict(message.header_list)
    return values[name] and values[name].decode() if name in values else LEFT_OUT


def test_header_columns_differ_from_debeziums_only_as_listed(new_postgres, new_outbox, kafka):
    db = new_postgres({"wal_level": "logical"}).create_database()
    aggregate = unique("Order")
    topic = kafka.topic(f"outbox.event.{aggregate}", partitions=1)
    columns = {f"c{n}": kind for n, kind in enumerate(HEADERS)}
    db.sql(TABLE_SQL)
    db.sql("ALTER TABLE outbox " + ", ".join(f"ADD {name} {kind}" for name, kind in columns.items()))
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings |= {
        "database.copy_from": "outbox",
        "kafka.default_format": "debezium",
        "columns.header_columns": ",".join(columns),
    }
    outbox.run("migrate")

    with Debezium(kafka) as worker, worker.connector(db) as connector:
        db.sql(
            f"INSERT INTO outbox VALUES (DEFAULT, %s, 'k', 'Created', '1'{', %s' * len(columns)})",
            (aggregate, *(value for value, _, _ in HEADERS.values())),
        )
        placement = ",".join(f"{name}:header" for name in columns)
        connector.start({"transforms.outbox.table.fields.additional.placement": placement})
        kafka.wait_for(topic, 1)
    outbox.drain()

    theirs, ours = kafka.read(topic)
    seen = {kind: (header(theirs, name), header(ours, name)) for name, kind in columns.items()}
    assert seen == {kind: (debezium, own) for kind, (_, debezium, own) in HEADERS.items()}
