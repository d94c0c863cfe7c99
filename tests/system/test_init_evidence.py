"""`outbox init` tests its guesses against the rows, and asks where they could lose or repeat events."""

import pytest

from support import unique, wait_until
from support.debezium import TABLE_SQL
from support.proposal import answered, group, questions, suggestions
from support.tables import CLASSIC


def create(db, columns, *rows):
    """Each row gives the values of `columns`."""
    db.sql(f"CREATE TABLE outbox ({columns}, id serial PRIMARY KEY, payload text DEFAULT 'x', topic text)")
    for row in rows:
        db.sql(f"INSERT INTO outbox VALUES ({row})")


def test_rows_that_are_called_published_but_are_not_complete_are_sent(new_outbox, db, kafka):
    topic = kafka.topic()
    rows = ["'PUBLISHED'", "'PUBLISHED'", "'PROCESSING'", "'COMPLETED', now()", "'FAILED'"]
    create(db, "status text, completion_date timestamptz", *rows)
    db.sql("UPDATE outbox SET topic = %s", (topic,))
    outbox = new_outbox(db, kafka, migrate=False)
    config = outbox.run("init", expect=1).stdout
    assert group(config, "columns")["processed"] == "COMPLETED"
    [question] = questions(config)
    assert "PUBLISHED (2 rows) sounds sent, but completion_date is NULL in 2 of them" in question
    assert suggestions(config) == {"pending": "PUBLISHED, PROCESSING"}
    outbox.run("migrate", config=config, expect=2)

    outbox.run("migrate", config=answered(config))
    outbox.drain(config=answered(config))
    assert sorted(message.id for message in kafka.read(topic)) == ["1", "2", "3"]
    assert db.count("status = 'COMPLETED' AND completion_date IS NOT NULL", table="outbox") == 4


DOUBTS = {
    "sent without its time": (
        ["status text, sent_at timestamp", "'NEW'", "'SENT'", "'SENT', now()"],
        "SENT (2 rows) sounds sent, but sent_at is NULL in 1 of them",
    ),
    "pending with a time": (
        ["status text, finished_at timestamp", "'READY', now()", "'DONE', now()"],
        "READY (1 rows) is taken for pending, but finished_at is set in 1 of them",
    ),
    "sent by default": (
        ["status text DEFAULT 'SENT' CHECK (status IN ('NEW', 'SENT'))"],
        "SENT (0 rows) sounds sent, but is the default of a new row",
    ),
    "published beside completed, in an empty table": (
        ["status text CHECK (status IN ('NEW', 'PUBLISHED', 'COMPLETED'))"],
        "PUBLISHED (0 rows) can mean sent, or written",
    ),
    "published with a time that may mean the same": (
        ["status text, published_at timestamp", "'PUBLISHED', now()", "'COMPLETED', now()"],
        "PUBLISHED (1 rows) can mean sent, or written",
    ),
    "published and nothing before it": (["state text", "'published'"], "published (1 rows) can mean sent"),
    "sent and then acknowledged": (
        ["status text, acked_at timestamp", "'NEW'", "'SENT'", "'ACKED', now()"],
        "SENT (1 rows) sounds sent, but acked_at is NULL",
    ),
    "history without a status": (
        ["status text, completed_at timestamp", "'NEW'", "'DONE', now()", "NULL, now()"],
        "1 rows have completed_at set and status NULL",
    ),
    "a boolean that starts true": (
        ["status boolean DEFAULT true"],
        "true (0 rows) sounds sent, but is the default",
    ),
    "a boolean with the opposite sense": (
        ["state boolean, sent_at timestamp", "true", "false, now()"],
        "false (1 rows) is taken for pending, but sent_at is set",
    ),
    "a number that starts at 1": (["published smallint DEFAULT 1"], "1 (0 rows) sounds sent"),
    "a time with a default": (["published_at timestamptz DEFAULT now()"], "it has the default now()"),
    "a time that is never NULL": (
        ["published_at timestamptz, created_at timestamptz DEFAULT now()", "now()", "now()"],
        "it is set in all 2 rows",
    ),
    "a time that is yet to come": (
        ["published_at timestamp", "now() + '2 days'", "NULL"],
        "it is in the future in 1 rows",
    ),
    "a time that is NOT NULL": (["published_at timestamp NOT NULL"], "whether a row was sent"),
    "two times": (["published_at timestamp, completion_date timestamp"], "published_at, completion_date"),
    "an empty payload": (
        ["body text, sent boolean", "'x', false, DEFAULT, NULL"],
        "payload is NULL in every row",
    ),
    "headers that are no JSON": (
        ["headers text, sent boolean", "'a=b'"],
        "headers is no JSON object or array",
    ),
}


@pytest.mark.parametrize(("table", "doubt"), DOUBTS.values(), ids=list(DOUBTS))
def test_it_asks_where_the_table_speaks_against_a_guess(db_outbox, db, table, doubt):
    create(db, *table)
    config = db_outbox.run("init", expect=1).stdout
    assert doubt in questions(config)[0]


SETTLED = {
    "published with its time": (
        [
            "status text, sent_at timestamp",
            "'NEW'",
            "'PUBLISHED', now()",
            "'COMPLETED', now()",
            "'FAILED', now()",
        ],
        {"processed_at": "sent_at", "status": "status", "pending": "NEW", "failed": "FAILED"}
        | {"processed": "COMPLETED, PUBLISHED"},
    ),
    "a relay that has caught up": (
        ["created_at timestamp, sent_at timestamp", "now() - interval '5 s', now()"],
        {"created_at": "created_at", "processed_at": "sent_at"},
    ),
    "a time with a default beside a status": (
        ["sent boolean, published_at timestamp DEFAULT now()", "false"],
        {"status": "sent"},
    ),
    "a boolean that is named for the opposite": (
        ["is_pending boolean DEFAULT true", "true", "false"],
        {"status": "is_pending", "pending": "true", "processed": "false"},
    ),
    "a number that is a flag": (
        ["published smallint DEFAULT 0"],
        {"status": "published", "pending": "0", "processed": "1"},
    ),
    "harmless columns": (
        ["sent boolean, updated_at timestamp, account_holder text, failed_attempts int, statement text"],
        {"status": "sent"},
    ),
}


@pytest.mark.parametrize(("table", "settings"), SETTLED.values(), ids=list(SETTLED))
def test_it_does_not_ask_what_the_table_settles(db_outbox, db, table, settings):
    create(db, *table)
    config = db_outbox.run("init").stdout
    assert group(config, "columns") == {"id": "id", "topic": "topic", "payload": "payload", **settings}
    db_outbox.run("migrate", config=config)


@pytest.mark.parametrize(
    ("numbers", "doubt"),
    [
        ("0, 1, 2", "1 (1 rows) sounds sent, but processed_at is NULL"),
        ("2", "2 (1 rows) is taken for failed"),
        ("0, 3", "3 (1 rows) has no known meaning"),
    ],
)
def test_a_classic_table_whose_numbers_mean_something_else_is_questioned(db_outbox, db, numbers, doubt):
    db.sql(CLASSIC.create)
    db.sql(f"""INSERT INTO outbox_messages (id, event_type, topic, payload, headers, status, created_at,
                                            processed_at, partition_key)
               SELECT gen_random_uuid(), 't', 't', '1', 'null', n, now(), CASE n WHEN 2 THEN now() END, 1
               FROM unnest(ARRAY[{numbers}]) n""")
    assert doubt in questions(db_outbox.run("init", expect=1).stdout)[0]


WITHHOLDING = {
    "deleted_at": "timestamp",
    "is_cancelled": "int",
    "ExpiresOnUtc": "timestamptz",
    "draft": "text",
    "approval_status": "text",
    "isdeleted": "smallint",
    "validUntil": "timestamp",
    "send_after": "timestamp",
    "failed_at": "timestamp",
    "entwurf": "boolean",
}


@pytest.mark.parametrize(
    "table",
    [
        "CREATE TABLE outbox (id int PRIMARY KEY, payload text, sent boolean)",
        "CREATE TABLE outbox (id int PRIMARY KEY, payload text, sent boolean) PARTITION BY RANGE (id)",
        CLASSIC.create.replace("outbox_messages", "outbox"),
    ],
    ids=["mapped", "partitioned", "classic"],
)
def test_it_asks_about_each_column_that_may_say_that_a_row_is_not_to_be_sent(db_outbox, db, table):
    db.sql(table)
    for name, kind in WITHHOLDING.items():
        db.sql(f'ALTER TABLE outbox ADD "{name}" {kind}')
    config = db_outbox.run("init", expect=1).stdout
    assert [question.split()[3] for question in questions(config)] == list(WITHHOLDING)
    db_outbox.run("migrate", config=answered(config))


def test_debezium_held_no_row_back_so_its_other_columns_raise_no_question(db_outbox, db):
    db.sql(f"{TABLE_SQL}; ALTER TABLE outbox ADD deleted boolean")
    assert questions(db_outbox.run("init").stdout) == []


def test_a_role_that_cannot_see_the_rows_is_told_that_nothing_was_tested(db_outbox, db):
    role = unique("reader").lower()
    create(db, "status text DEFAULT 'NEW' CHECK (status IN ('NEW', 'SENT'))", "'SENT'")
    db.sql(f'CREATE ROLE "{role}" LOGIN')
    env = {"OUTBOX_DATABASE_URL": db.url_with(user=role)}
    for step in (
        "SELECT",
        f'GRANT SELECT ON outbox TO "{role}"; ALTER TABLE outbox ENABLE ROW LEVEL SECURITY',
    ):
        db.sql(step)
        [question] = questions(db_outbox.run("init", env=env, expect=1).stdout)
        assert "no guess was tested" in question


def test_of_a_large_table_it_reads_a_sample_with_old_and_new_rows(db_outbox, db):
    rows = 20_000
    db.sql(f"""CREATE UNLOGGED TABLE outbox (id int PRIMARY KEY, payload text, status text, sent_at timestamp)
               WITH (fillfactor = 10, autovacuum_enabled = off);
               INSERT INTO outbox SELECT n, repeat('x', 500),
                   CASE WHEN n = {rows} THEN 'PUBLISHED' WHEN n > 2000 THEN 'DONE' ELSE 'SKIPPED' END,
                   CASE WHEN n < {rows} THEN now() END
               FROM generate_series(1, {rows}) n""")
    config = db_outbox.run("init", expect=1).stdout
    assert "a sample of its rows" in config
    assert suggestions(config) == {"pending": "PUBLISHED"}
    assert group(config, "columns")["cancelled"] == "SKIPPED"
    read = "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'outbox'"
    assert wait_until(lambda: db.value(read), "the server to count what init read") < rows / 2
