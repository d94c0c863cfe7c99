"""The inbox's functions, its installation and its listing."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support import unique, wait_until

INBOX = "inbox_messages"


@pytest.fixture
def inbox(db_outbox):
    db_outbox.run("migrate", "--inbox")
    return db_outbox


def accept(connection, content="x", consumer="billing", source="/shop", event="1"):
    query = "SELECT inbox_accept(%s, %s, %s, %s)"
    return connection.execute(query, (consumer, source, event, content)).fetchone()[0]


def warnings_of(connection):
    seen = []
    connection.add_notice_handler(lambda notice: seen.append(f"{notice.severity}: {notice.message_primary}"))
    return seen


def test_identity_is_consumer_source_and_id(inbox, db):
    connection = db.connect(autocommit=True)
    identities = [{}, {"consumer": "search"}, {"source": "/crm"}, {"event": "2"}]

    assert [accept(connection, **identity) for identity in identities] == ["new"] * 4
    assert [accept(connection, **identity) for identity in identities] == ["duplicate"] * 4
    assert db.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [(INBOX,)]


def test_content_is_compared_as_bytes(inbox, db):
    connection = db.connect(autocommit=True)
    text = 'C:\\new \\x00 "żółć"'

    assert [accept(connection, content) for content in (text, text.encode())] == ["new", "duplicate"]
    answers = [accept(connection, content, event="2") for content in (None, None, "", b"\0\xff")]
    assert answers == ["new", "duplicate", "conflict", "conflict"]
    assert db.sql(f"SELECT body FROM {INBOX} WHERE status = 'conflict' ORDER BY 1") == [("",), ("\\x00ff",)]


def test_a_conflict_warns_and_is_recorded_once_if_the_caller_commits(inbox, db):
    connection = db.connect()
    warnings = warnings_of(connection)
    accept(connection, "first")
    connection.commit()

    assert accept(connection, "other") == "conflict"
    connection.rollback()
    assert db.count("status = 'conflict'", table=INBOX) == 0
    assert [accept(connection, c) for c in ("other", "other", "first")] == [
        "conflict",
        "conflict",
        "duplicate",
    ]
    connection.commit()

    assert db.sql(f"SELECT body FROM {INBOX} WHERE status = 'conflict'") == [("other",)]
    assert [warning.startswith("WARNING: inbox conflict") for warning in warnings] == [True] * 3


@pytest.mark.parametrize(
    ("isolation", "ending", "content", "outcome"),
    [
        ("READ COMMITTED", "COMMIT", "x", "duplicate"),
        ("READ COMMITTED", "COMMIT", "other", "conflict"),
        ("READ COMMITTED", "ROLLBACK", "x", "new"),
        ("REPEATABLE READ", "COMMIT", "x", "40001"),
        ("SERIALIZABLE", "COMMIT", "x", "40001"),
    ],
)
def test_of_two_concurrent_deliveries_one_is_new(inbox, db, isolation, ending, content, outcome):
    first, second = db.connect(), db.connect()
    second.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
    assert accept(first) == "new"

    with ThreadPoolExecutor(1) as pool:
        late = pool.submit(accept, second, content)
        try:
            wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", (second.info.backend_pid,)), "a wait")
        finally:
            first.execute(ending)
        assert (late.exception().sqlstate if late.exception() else late.result()) == outcome


@pytest.mark.parametrize(
    "identity", [{"consumer": None}, {"source": None}, {"event": None}, {"event": ""}, {"event": "x" * 2000}]
)
def test_an_identity_that_is_missing_or_too_long_is_refused(inbox, db, identity):
    with pytest.raises(psycopg.Error, match=r"inbox_accept (needs|takes at most)"):
        accept(db.connect(), **identity)


def test_purging_forgets_only_what_is_older(inbox, db):
    connection = db.connect(autocommit=True)
    accept(connection)
    accept(connection, "other")
    db.sql("SELECT inbox_record('/crm', 'call', NULL, 'hello')")
    db.sql(f"UPDATE {INBOX} SET received_at = now() - interval '31 days'")
    accept(connection, event="2")

    assert db.value("SELECT inbox_purge('30 days')") == 3
    assert (accept(connection), accept(connection, event="2")) == ("new", "duplicate")
    for wrong in (None, "-1 day"):
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            db.sql("SELECT inbox_purge(%s)", (wrong,))


@pytest.mark.parametrize("fault", ["read only", "locked", "dropped"])
def test_recording_does_not_fail_its_callers_transaction(inbox, db, fault):
    connection = db.connect()
    warnings = warnings_of(connection)
    if fault == "locked":
        db.connect().execute(f"LOCK {INBOX}")
    else:
        connection.execute("SET TRANSACTION READ ONLY" if fault == "read only" else f"DROP TABLE {INBOX}")

    connection.execute("SELECT inbox_record('/crm', 'call', 'c-1', 'hello')")

    assert connection.execute("SHOW lock_timeout").fetchone() == ("0",)
    assert [warning.startswith("WARNING: inbox_record could not") for warning in warnings] == [True]


def test_installing_can_be_repeated_at_once_and_beside_a_consumer(db_outbox, db):
    def install(_):
        db_outbox.run("migrate", "--inbox")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(install, range(4)))
    consumer = db.connect()
    assert accept(consumer) == "new"
    install(None)
    assert accept(consumer) == "duplicate"


def test_the_printed_script_runs_in_a_transaction_and_in_any_schema(cli, db):
    script, role = cli.run("migrate", "--inbox", "--print").stdout, unique("consumer")
    connection = db.connect()
    connection.execute('CREATE SCHEMA "Odd \'one"; SET search_path = "Odd \'one", public')

    connection.execute(script)
    connection.execute(script)

    assert connection.execute("SHOW search_path").fetchone() == ('"Odd \'one", public',)
    connection.execute(f"""CREATE ROLE {role}; GRANT USAGE ON SCHEMA "Odd 'one" TO {role};
                           GRANT SELECT, INSERT ON {INBOX} TO {role};
                           SET ROLE {role}; SET search_path = ''""")
    call = """SELECT "Odd 'one".inbox_accept('billing', '/shop', '1', %s)"""
    assert [connection.execute(call, (c,)).fetchone()[0] for c in "xxy"] == ["new", "duplicate", "conflict"]
    connection.rollback()
    assert db.count("relname = %s", (INBOX,), table="pg_class") == 0


def test_another_programs_table_is_left_alone(db_outbox, db):
    db.sql(f"CREATE TABLE {INBOX} (id uuid)")

    assert "is not this inbox" in db_outbox.run("migrate", "--inbox", expect=1).stderr
    assert "outbox migrate --inbox" in db_outbox.run("list", "--inbox", expect=1).stderr
    assert db.count("proname LIKE 'inbox%'", table="pg_proc") == 0


def test_the_list_shows_messages_and_conflicts(inbox, db):
    connection = db.connect(autocommit=True)
    awkward = "it's\n\x1b[2J%s"
    accept(connection, event=awkward)
    accept(connection, "other", event=awkward)
    db.sql(f"UPDATE {INBOX} SET received_at = received_at - interval '2 hours'")
    db.sql("SELECT inbox_record('/crm', 'call.ended', 'c-1', repeat('ż', 3000))")

    def listed(*flags):
        return [message["status"] for message in inbox.json("list", "--inbox", *flags)["messages"]]

    recorded, conflict, accepted = inbox.json("list", "--inbox")["messages"]
    assert (recorded["event_type"], recorded["body"], recorded["body_cut"]) == (
        "call.ended",
        "ż" * 2000,
        True,
    )
    assert (conflict["consumer"], conflict["id"], conflict["body"]) == ("billing", awkward, "other")
    assert (accepted["status"], accepted["body"], accepted["body_cut"]) == ("accepted", None, False)
    assert listed("--status", "conflict") == listed(awkward, "--status", "conflict") == ["conflict"]
    assert listed("--since", "1h") == listed("--correlation-id", "c-1") == ["recorded"]
    assert listed("--event-type", "call.*") == listed("--limit", "1") == ["recorded"]
    assert listed("--until", "1h") == listed(awkward, "unknown") == ["conflict", "accepted"]
    assert inbox.json("list", "--inbox", "--limit", "2")["more"]

    table = inbox.run("list", "--inbox").stdout
    assert len(table.splitlines()) == 4
    assert "\x1b" not in table
    assert (
        "accepted, conflict or recorded" in inbox.run("list", "--inbox", "--status", "held", expect=2).stderr
    )
    assert "--key" in inbox.run("list", "--inbox", "--key", "a", expect=2).stderr


@pytest.mark.parametrize("rows_when_analyzed", [0, 3])
def test_a_duplicate_costs_one_lookup_whatever_the_statistics(inbox, db, rows_when_analyzed):
    db.sql(f"ALTER TABLE {INBOX} SET (autovacuum_enabled = false)")
    connection = db.connect()
    fill = "SELECT count(inbox_accept('billing', '/shop', i::text, 'x')) FROM generate_series(1, %s) i"
    db.sql(fill, (rows_when_analyzed,))
    db.sql(f"VACUUM ANALYZE {INBOX}")
    for _ in range(10):
        accept(connection)
    connection.execute(fill, (2_000,))
    fetched = f"SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = '{INBOX}'"
    [(before,)] = connection.execute(fetched)

    assert accept(connection, event="2000") == "duplicate"
    assert connection.execute(fetched).fetchone()[0] - before <= 2
