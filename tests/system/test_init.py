"""`outbox init`: it finds the table, proposes what it can tell, and says what it cannot."""

import pytest

from support.debezium import TABLE_SQL
from support.proposal import group, questions
from support.tables import CLASSIC, GO, MAPPED, PRISMA


@pytest.mark.parametrize("table", MAPPED.values(), ids=list(MAPPED))
def test_it_proposes_a_mapping_that_migrate_takes(db_outbox, db, table):
    db.sql(f"{table.create}; CREATE TABLE posts (id int, body text)")
    config = db_outbox.run("init").stdout
    assert group(config, "columns") == table.columns
    assert ("no particular order" in config) != table.has_key
    db_outbox.run("migrate", config=config)
    assert db_outbox.run("init").stdout == config


def test_an_empty_database_gets_the_own_table_and_lookalikes_are_only_named(db_outbox, db):
    db.sql("CREATE TABLE events (id uuid PRIMARY KEY, payload jsonb, sent_at timestamp)")
    config = db_outbox.run("init").stdout
    assert group(config, "database") == {"table": "outbox_messages"}
    assert "public.events" in config
    named = db_outbox.run("init", "--table", "events").stdout
    assert group(named, "columns") == {"id": "id", "payload": "payload", "processed_at": "sent_at"}
    assert "does not exist" in db_outbox.run("init", "--table", "evnts", expect=1).stderr


def test_a_classic_table_needs_no_mapping_unless_it_refuses_a_status(db_outbox, db):
    db.sql(CLASSIC.create)
    assert group(db_outbox.run("init").stdout, "columns") == {}

    db.sql("ALTER TABLE outbox_messages ADD CHECK (status IN (0, 1, 2))")
    config = db_outbox.run("init").stdout
    columns = group(config, "columns")
    assert (
        columns.items() >= {"key": "partition_key", "pending": "0", "processed": "1", "failed": "2"}.items()
    )
    db_outbox.run("migrate", config=config)


def test_debeziums_table_is_copied(db_outbox, db):
    db.sql(TABLE_SQL)
    config = db_outbox.run("init").stdout
    assert group(config, "database") == {"copy_from": "public.outbox", "table": "public.outbox_messages"}
    assert group(config, "kafka") == {"default_format": "debezium"}


def test_among_several_outboxes_it_picks_none(db_outbox, db):
    db.sql(f"{GO.create}; {PRISMA.create}")
    result = db_outbox.run("init", expect=1)
    assert result.stdout == ""
    assert 'public."OutboxEvent", public.outbox' in result.stderr


def test_status_values_come_from_rows_checks_and_defaults(db_outbox, db):
    db.sql("""CREATE TABLE outbox (id serial PRIMARY KEY, payload json, "CorrelationId" uuid,
        error varchar(99),
              status text DEFAULT 'NEW' CHECK (status IN ('NEW', 'SENDING', 'PUBLISHED', 'DEAD')));
              INSERT INTO outbox (status) VALUES ('SENDING')""")
    config = db_outbox.run("init").stdout
    assert group(config, "columns") == {
        "id": "id",
        "payload": "payload",
        "status": "status",
        "pending": "NEW, SENDING",
        "processed": "PUBLISHED",
        "failed": "DEAD",
        "header_columns": "CorrelationId:correlation_id",
    }
    assert "error cannot serve" in config
    db_outbox.run("migrate", config=config)


@pytest.mark.parametrize(
    ("columns", "question"),
    [
        ("status int DEFAULT 7", "7 (1 rows)"),
        ("status text DEFAULT 'pending'", "Which value does a processed row have?"),
        ("sent_at timestamp, published_at timestamp", "any of: sent_at, published_at"),
        ("flag boolean", "whether a row was sent"),
    ],
)
def test_what_it_cannot_tell_is_left_open_and_migrate_refuses_it(db_outbox, db, columns, question):
    db.sql(
        f"CREATE TABLE outbox (id serial PRIMARY KEY, payload text, {columns}); "
        "INSERT INTO outbox DEFAULT VALUES"
    )
    config = db_outbox.run("init", expect=1).stdout
    assert question in " ".join(questions(config))
    db_outbox.run("migrate", config=config, expect=2)


def test_odd_names_survive_the_configuration(db_outbox, db):
    db.sql("""CREATE TABLE "out""box.${HOME}\\ outbox};" ("the id" int PRIMARY KEY, payload text, sent bool,
              "x\nkey = 1" text)""")
    config = db_outbox.run("init").stdout
    assert "now has" in db_outbox.run("migrate", config=config).stderr
