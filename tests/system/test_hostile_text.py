"""Users' text stays text in SQL and in logs."""

import json

import pytest

from support import wait_until
from support.traps import delivery_settings

HOSTILE = "a'b\"c\\ $1 $outbox$ {table} %s%n <script>\nFORGED line\r\x1b[31m\x9b;--"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_hostile_types_keys_headers_and_names_stay_text_in_the_log(outbox, db, kafka, log_format):
    topic = kafka.topic()
    db.insert(HOSTILE, HOSTILE, topic=topic, headers={HOSTILE: HOSTILE})
    failing = db.insert(HOSTILE, HOSTILE)  # its type makes an illegal topic name
    instance = outbox.start(
        {
            "log.format": log_format,
            "log.level": "debug",
            "retry.max_attempts": 1,
            "publisher.name": HOSTILE.split("\n")[0],
        }
    )
    wait_until(lambda: db.count("status = 0") == 0, "both events to be done with")
    instance.wait_log(failing)
    instance.stop()

    [message] = kafka.read(topic)
    assert message.key.decode() == message.headers["event_type"] == message.headers[HOSTILE] == HOSTILE
    assert "%s%n" in instance.log
    assert not {"\x1b", "\r", "\x9b"} & set(instance.log)
    for line in instance.log.rstrip("\n").split("\n"):
        assert not line.startswith("FORGED")
        assert log_format == "text" or isinstance(json.loads(line), dict)


@pytest.mark.parametrize(
    ("schema", "name"),
    [
        ('it\'s "odd"', "a'b\\ $1 $outbox$ {table} %s;--"),
        ("Sales.EU", "Out.box /* ?"),
        ("public", "é" * 31),
    ],
    ids=["quotes", "dots", "longest"],
)
def test_a_hostile_table_name_works_with_every_command(new_outbox, db, kafka, schema, name):
    table = f"{quoted(schema)}.{quoted(name)}"
    db.sql(f"CREATE SCHEMA IF NOT EXISTS {quoted(schema)}")
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings = delivery_settings(kafka, "exactly-once") | {
        "database.table": table,
        "retry.max_attempts": 1,
    }
    topic = kafka.topic()
    outbox.run("migrate")
    outbox.run("check")
    db.sql(f"INSERT INTO {table} (event_type, message_key) VALUES ('{topic}', 'a'), ('illegal!', 'b')")

    outbox.drain(expect=1)
    for command in ("status", "list", "retry --all", "cancel --all", "replay --all", "run --drain", "purge"):
        outbox.run(*command.split())
    assert db.sql(f"SELECT message_key, status FROM {table} ORDER BY 1") == [("a", 1), ("b", 3)]
    assert len(kafka.read(topic)) == 2
