"""`outbox erase`: afterwards a dump of the database has nothing of the events' content."""

import json
import subprocess

import pytest

from support import unique, wait_until
from support.names import free_port
from support.receiver import Answer, Receiver, http_route, routes
from support.tables import CLASSIC, MAPPED

PENDING, PROCESSED, FAILED, CANCELLED = range(4)
SECRET = "jane-doe"
PRIVATE = {"payload": {"name": SECRET}, "headers": {"user": SECRET}}


@pytest.fixture
def ops(db_outbox, table_kind):
    db_outbox.migrate(table_kind)
    return db_outbox


def tables_with(db, text=SECRET):
    dump = subprocess.check_output([db.server.tool("pg_dump"), "--data-only", db.url], text=True)
    tables = dump.split("\nCOPY ")[1:]
    return {
        table.split()[0].split(".")[-1] for table in tables if text in table or text.encode().hex() in table
    }


@pytest.mark.kinds
def test_events_in_every_state_are_erased_and_their_neighbours_go_on(outbox, db, kafka):
    topic = kafka.topic()
    with Receiver() as receiver:
        receiver.answer = lambda request: (
            Answer(422, request.body) if SECRET.encode() in request.body else Answer()
        )
        config = routes(
            http_route(receiver.url, max_attempts=1),
            http_route(receiver.url, "slow", "crm", max_attempts=9999),
        )
        sent = [
            db.insert(topic, SECRET, **PRIVATE),
            db.insert(topic, SECRET, None, payload_bytes=SECRET.encode()),
        ]
        unsent = [db.insert(kind, SECRET, **PRIVATE) for kind in ("hook", "hook", "slow", "slow")]
        unsent.append(db.insert(topic, SECRET, **PRIVATE, deliver_at="2999-01-01"))
        unsent.append(db.insert("hook", SECRET, status=FAILED, error_message=f"{SECRET} is unknown"))
        outbox.run("retry", unsent[-1])
        db.insert(topic, "other", {"name": "john-roe"})
        instance = outbox.start(config=config)
        wait_until(
            lambda: db.count("error_message IS NOT NULL") >= 2 and db.count("status = 1") == 3, "refusals"
        )
        instance.stop()
        unsent.append(db.insert(topic, SECRET, **PRIVATE))
        assert {"outbox_messages_changes"} < tables_with(db)
        assert outbox.json("erase", "--key", SECRET, "--dry-run")["changed"] == 9
        assert outbox.json("erase", "--key", SECRET, "--expect", 8, expect=1)["refused"]

        assert "Erased 9 events." in outbox.run("erase", "--key", SECRET, "--reason", "ticket 881").stdout

        assert tables_with(db) == set()
        assert tables_with(db, "john-roe")
        assert [db.row(event)["status"] for event in sent + unsent] == [PROCESSED] * 2 + [CANCELLED] * 7
        [change] = outbox.json("trace", unsent[0], config=config)["changes"]
        assert (change["action"], change["reason"], change["old_error"]) == ("erase", "ticket 881", None)
        later = db.insert("hook", SECRET)
        outbox.drain(config=config)
        assert [request.id for request in receiver.accepted] == [later]
    assert len(kafka.read(topic)) == 3
    assert outbox.json("status")["holds"] == []


@pytest.mark.kinds
def test_the_errors_of_branches_and_dead_letters_are_erased(outbox, db, kafka):
    with Receiver() as receiver:
        receiver.answer = lambda request: Answer(422, request.body)
        config = routes(
            http_route(
                receiver.url, "*", max_attempts=1, dead_letter_topic=kafka.topic(), **{"continue": True}
            ),
            http_route(receiver.url, "failing", "crm", max_attempts=1),
        )
        for kind in ("dead", "failing"):
            db.insert(kind, SECRET, **PRIVATE)
        outbox.start(config=config)
        quoted = (
            f"deliveries -> 'erp' ? 'dead_letter_topic' AND status <> 0 AND deliveries::text ~ '{SECRET}'"
        )
        wait_until(
            lambda: db.value(f"SELECT count(*) FROM outbox_messages_events WHERE {quoted}") == 2,
            "both to end",
        )

        assert outbox.json("erase", "--key", SECRET)["changed"] == 2

        assert tables_with(db) == set()
        wait_until(lambda: outbox.json("status")["holds"] == [], "the hold to end")


@pytest.mark.kinds
def test_erasing_a_failed_event_releases_its_stream(outbox, db, kafka):
    topic = kafka.topic()
    large = db.insert(topic, "k", {"pad": SECRET * 1000})
    behind = db.insert(topic, "k")
    outbox.start({"retry.max_attempts": 1, "publisher.max_event_size": "4kB"})
    wait_until(lambda: outbox.json("status")["held"] == 1, "the hold")

    outbox.run("erase", large)

    db.wait_processed(1)
    assert [each.id for each in kafka.read(topic)] == [behind]
    assert [each["id"] for each in outbox.json("list", "--status", "cancelled")["events"]] == [large]


@pytest.mark.kinds
def test_an_erased_event_is_never_sent_again(ops, db):
    events = [db.insert("a", SECRET, status=status) for status in range(4)]
    ops.run("erase", "--key", SECRET)

    assert {skip["why"] for skip in ops.json("replay", *events, expect=1)["skips"]} == {"erased"}
    assert db.count("status = 0") == 0
    assert "Nothing changed. 4 had been erased before." in ops.run("erase", *events).stdout
    assert "ids or a filter" in ops.run("erase", expect=2).stderr
    ops.run("erase", "--all", expect=2)


@pytest.mark.kinds
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_an_event_in_flight_is_left_alone_and_said_to_be(outbox, db, kafka, kafka_proxy, delivery):
    topic = kafka.topic(partitions=1)
    db.insert(topic, "k")
    outbox.start(
        {
            "kafka.brokers": kafka_proxy.address,
            "publisher.delivery": delivery,
            "kafka.transaction_topic": kafka.topic(),
        }
    )
    db.wait_processed(1)
    kafka_proxy.silence("replies")
    event = db.insert(topic, "k", **PRIVATE)
    wait_until(lambda: db.row(event)["locked_until"], "the lease")

    result = outbox.json("erase", event, expect=1)

    assert (result["changed"], result["skips"][0]["why"]) == (0, "in_flight")
    kafka_proxy.restore()
    db.wait_processed(2)
    outbox.run("erase", event)
    assert tables_with(db) == set()


@pytest.mark.kinds
def test_beside_a_busy_instance_nothing_empty_is_sent(outbox, db, kafka):
    topic = kafka.topic()
    outbox.start({"publisher.batch_size": 20})
    db.insert_many(1500, topic, keys=1, prefix=SECRET)
    db.wait_processed(1)

    wait_until(
        lambda: outbox.json("erase", "--key", f"{SECRET}0", expect=None)["skipped"] == 0, "the erasure"
    )

    messages = kafka.read(topic)
    assert len(messages) == db.count("status = 1") == 1500 - db.count("status = 3")
    assert all(each.key and each.value for each in messages)
    assert tables_with(db) == set()


@pytest.mark.kinds
def test_what_outlives_a_purged_event_is_erased_too(outbox, db, kafka):
    event = db.insert(kafka.topic(), SECRET, **PRIVATE, status=FAILED, error_message=f"{SECRET} is unknown")
    outbox.run("retry", event)
    outbox.drain({"retention.processed": "0s"})
    assert db.count() == 0
    assert "outbox_messages_changes" in tables_with(db)

    result = outbox.json("erase", event, expect=1)

    assert (result["changed"], result["remnants"], result["skips"][0]["why"]) == (0, 1, "not_found")
    assert tables_with(db) == set()


@pytest.mark.kinds
def test_the_publishers_role_can_erase_and_says_if_the_inbox_is_out_of_reach(ops, db):
    role = unique("operator")
    ops.run("migrate", "--inbox")
    db.sql(f"CREATE ROLE {role} LOGIN")
    as_role = {"OUTBOX_DATABASE_URL": db.url_with(user=role)}
    db.sql(f"""GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role};
               GRANT SELECT, USAGE ON outbox_messages_seq TO {role};
               REVOKE UPDATE ON inbox_messages FROM {role}""")
    if db.kind == "append-only":
        segments = ", ".join(f"outbox_messages_segment_{number}" for number in range(8))
        db.sql(f"REVOKE INSERT, UPDATE, DELETE ON outbox_messages, {segments} FROM {role}")
    event = db.insert("a", SECRET, **PRIVATE)
    for body in ("first", SECRET):
        db.sql("SELECT inbox_accept('billing', 'shop', %s, %s::text)", [event, body])

    assert "The inbox stays as it is" in ops.run("erase", event, env=as_role).stdout
    assert tables_with(db) == {"inbox_messages"}
    assert ops.json("erase", event)["remains"] == []
    assert tables_with(db) == set()


def test_a_message_for_the_alarms_webhook_forgets_the_error(ops, db):
    event = db.insert("a", status=FAILED, error_message=f"{SECRET} is unknown")
    closed = f"http://127.0.0.1:{free_port()}"
    ops.start({"alarm.url": closed}, config=routes(http_route(closed)))
    wait_until(lambda: "outbox_messages_alarms" in tables_with(db), "the alarm")
    ops.run("erase", event)
    assert tables_with(db) == set()


@pytest.mark.kinds("append-only")
def test_a_disabled_trigger_is_not_taken_for_success(ops, db):
    event = db.insert("a", SECRET)
    db.sql("ALTER TABLE outbox_messages_aside DISABLE TRIGGER outbox_messages_erase")
    assert "not complete" in ops.run("erase", event, expect=1).stderr
    ops.run("migrate")
    ops.run("erase", event)
    assert tables_with(db) == set()


def test_a_row_that_the_application_has_locked_is_left_alone_and_locks_no_other(ops, db):
    locked, free = db.insert("a", SECRET), db.insert("a", SECRET)
    application = db.connect()
    application.execute("SELECT FROM outbox_messages WHERE id = %s FOR UPDATE", [locked])
    erase = ops.start(args=["erase", "--key", SECRET, "--json"])
    wait_until(lambda: db.row(free)["message_key"] is None, "the first erasure")
    application.execute("SET lock_timeout = '1s'")
    application.execute("UPDATE outbox_messages SET topic = 'b' WHERE id = %s", [free])
    erase.wait(1)
    assert [(skip["id"], skip["why"]) for skip in json.loads(erase.stdout)["skips"]] == [(locked, "locked")]


@pytest.mark.parametrize("table", [CLASSIC, *MAPPED.values()], ids=["classic", *MAPPED])
def test_adopted_tables_with_not_null_columns_are_erased(db_outbox, db, table):
    db.sql(table.create)
    key = 987654321 if table is CLASSIC else SECRET
    events = [table.write(db, "a", key, {"name": SECRET}) for _ in range(2)]
    db.sql(f"UPDATE {table.name} SET {table.finish} WHERE {table.id_column}::text = %s", [events[0]])
    db_outbox.settings |= table.settings
    db_outbox.run("migrate")

    result = db_outbox.json("erase", *events)

    assert (result["changed"], result["remains"]) == (2, [])
    assert tables_with(db) == tables_with(db, str(key)) == set()
    assert db_outbox.json("status")["backlog"] == 0
    assert db_outbox.json("replay", *events, expect=1)["skipped"] == 2


def test_header_columns_members_and_unique_keys_are_erased(db_outbox, db):
    db.sql("""CREATE TABLE journal (id bigserial PRIMARY KEY, kind text NOT NULL, owner varchar(20) NOT NULL,
                  version int NOT NULL, body text NOT NULL CHECK (body::jsonb IS NOT NULL),
                  tenant text NOT NULL,
                  shout text GENERATED ALWAYS AS (upper(tenant)) STORED, UNIQUE (owner, version))""")
    columns = {
        "id": "id",
        "event_type": "kind",
        "key": "owner",
        "payload": "body->data",
        "header_columns": "tenant, shout, kind:type",
        "processed_at": "outbox_processed_at",
    }
    db_outbox.settings |= {"database.table": "journal"} | {f"columns.{k}": v for k, v in columns.items()}
    db_outbox.run("migrate")
    for n in range(2):
        db.sql(
            "INSERT INTO journal (kind, owner, version, body, tenant) VALUES ('a', %s, 1, %s, %s)",
            [f"{SECRET}{n}", json.dumps({"data": SECRET}), SECRET],
        )

    result = db_outbox.json("erase", "--event-type", "a")

    assert (result["changed"], result["remains"]) == (2, [])
    assert tables_with(db) == tables_with(db, SECRET.upper()) == set()
    assert db.count("kind = 'a'", table="journal") == 2


def test_a_key_that_is_part_of_the_id_stays_and_that_is_said(db_outbox, db):
    db.sql(
        "CREATE TABLE journal (owner text, version int, body jsonb NOT NULL, PRIMARY KEY (owner, version))"
    )
    columns = {
        "id": "owner, version",
        "key": "owner",
        "payload": "body",
        "processed_at": "outbox_processed_at",
    }
    db_outbox.settings |= {"database.table": "journal"} | {f"columns.{k}": v for k, v in columns.items()}
    db_outbox.run("migrate")
    db.sql("INSERT INTO journal VALUES ('7', 1, %s)", [json.dumps(SECRET)])

    assert 'The column "owner" stays as it is' in db_outbox.run("erase", "--key", "7").stdout
    assert tables_with(db) == set()
