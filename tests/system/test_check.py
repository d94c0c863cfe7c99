"""outbox check finds what is wrong, and its remedies work."""

import socket
import threading
from contextlib import suppress

import pytest

from support import free_port, unique


def findings(outbox, result, *, expect, **arguments):
    report = outbox.json("check", expect=expect, **arguments)
    assert report["ok"] == (expect == 0)
    assert all(found["hint"] for found in report["findings"] if found["result"] in {"warning", "problem"})
    return [found for found in report["findings"] if found["result"] == result]


def problem(outbox, **arguments):
    (only,) = findings(outbox, "problem", expect=1, **arguments)
    return only


def sound(outbox, **arguments):
    return [found["subject"] for found in findings(outbox, "ok", expect=0, **arguments)]


def remedy_sql(found):
    return found["hint"].split(", run ")[1]


def test_a_sound_installation_passes(outbox, db, kafka):
    db.insert(kafka.topic(), "key")
    assert sound(outbox) == ["configuration", "database", "schema", "grants", "brokers", "topic"]
    text = outbox.run("check").stdout
    assert "ok       schema         outbox_messages is up to date\n" in text
    assert "fsync is off" in text
    assert db.count("status = 0") == 1


def test_a_table_that_was_not_migrated_is_found(new_outbox, db, kafka):
    found = problem(new_outbox(db, kafka, migrate=False))
    assert found["subject"] == "schema"
    assert "outbox migrate" in found["hint"]


def test_the_grants_that_it_lists_are_enough_to_publish_and_operate(new_outbox, db, kafka):
    role, topic = unique("Relay"), kafka.topic()
    db.sql(f'CREATE ROLE "{role}" LOGIN')
    db.sql('CREATE SCHEMA "Shop"')
    db.sql("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings["database.table"] = "Shop.outbox_messages"
    outbox.run("migrate")
    outbox.settings["database.url"] = db.url_with(user=role)

    found = problem(outbox)
    assert found["subject"] == "grants"
    db.sql(remedy_sql(found))
    assert "grants" in sound(outbox)

    event = db.insert(topic, "key", table='"Shop".outbox_messages')
    outbox.drain()
    for command in (["status"], ["pause"], ["resume"], ["replay", event], ["run", "--drain"], ["purge"]):
        outbox.run(*command)
    assert [message.id for message in kafka.read(topic)] == [event, event]


def test_a_disabled_trigger_is_found(outbox, db):
    db.sql("ALTER TABLE outbox_messages DISABLE TRIGGER outbox_messages_refile")
    db.sql(remedy_sql(problem(outbox)))
    assert "schema" in sound(outbox)


@pytest.mark.parametrize(
    "damage", ["DROP INDEX outbox_messages_order", "DROP TRIGGER outbox_messages_refile ON outbox_messages"]
)
def test_what_was_dropped_is_found_and_the_script_puts_it_back(outbox, db, damage):
    db.sql(damage)
    assert "outbox migrate --print" in problem(outbox)["hint"]
    db.sql(outbox.run("migrate", "--print").stdout)
    assert "schema" in sound(outbox)


def test_missing_topics_are_found_from_routes_and_from_pending_rows(outbox, db, kafka):
    routed, typed, delayed = (kafka.topic(create=False) for _ in range(3))
    config = f'routes = ({{ event_type = "order.*"; topic = "{routed}"; }});'
    db.insert(typed, "key")
    db.insert("any", "key", topic=delayed, deliver_at="2999-01-01")
    messages = {found["message"] for found in findings(outbox, "problem", expect=1, config=config)}
    assert messages == {f'topic "{name}" does not exist' for name in (routed, typed, delayed)}

    for name in (routed, typed, delayed):
        kafka.topic(name)
    assert sound(outbox, config=config).count("topic") == 3


def test_an_event_type_that_is_no_topic_stays_text(outbox, db):
    db.insert("Order placed\x1b[2J", "key")
    text = outbox.run("check", expect=1).stdout
    assert '"Order placed\\u001b[2J", which Kafka does not allow' in text


def test_exactly_once_needs_its_topic(outbox, kafka):
    topic = kafka.topic(create=False)
    outbox.settings |= {"publisher.delivery": "exactly-once", "kafka.transaction_topic": topic}
    assert f'create the topic "{topic}"' in problem(outbox)["hint"]
    kafka.topic(topic, partitions=1)
    assert "transactions" in sound(outbox)


def test_both_servers_are_reported_when_away_and_no_secret_is(outbox, db, kafka_proxy, new_proxy):
    database = new_proxy(db.server.port)
    database.refuse()
    kafka_proxy.refuse()
    env = {
        "OUTBOX_DATABASE_URL": f"postgresql://app:hunter2@127.0.0.1:{database.port}/shop",
        "OUTBOX_KAFKA_BROKERS": kafka_proxy.address,
        "OUTBOX_KAFKA_PROPERTY_SECURITY_PROTOCOL": "SASL_PLAINTEXT",
        "OUTBOX_KAFKA_PROPERTY_SASL_MECHANISM": "SCRAM-SHA-256",
        "OUTBOX_KAFKA_PROPERTY_SASL_USERNAME": "app",
        "OUTBOX_KAFKA_PROPERTY_SASL_PASSWORD": "hunter2",
        "OUTBOX_LOG_LEVEL": "debug",
    }
    result = outbox.run("check", "--json", env=env, expect=1)
    found = result.json()["findings"]
    assert [each["subject"] for each in found if each["result"] == "problem"] == ["database", "brokers"]
    assert "hunter2" not in result.stdout + result.stderr
    assert "SCRAM" not in result.stdout  # no login was refused, so nothing points to it


def test_an_old_server_is_refused_with_the_least_version(cli, cleanup):
    """The server is a stand-in that only logs its client in."""
    listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    told = [b"server_version\x0013.23\0", b"in_hot_standby\0off\0", b"default_transaction_read_only\0off\0"]
    messages = [(b"R", bytes(4)), *((b"S", body) for body in told), (b"Z", b"I")]
    greeting = b"".join(kind + (4 + len(body)).to_bytes(4) + body for kind, body in messages)

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    client.recv(1000)
                    client.sendall(greeting)
                    client.recv(1000)

    threading.Thread(target=serve, daemon=True).start()
    url = f"postgresql://127.0.0.1:{listener.getsockname()[1]}/shop?sslmode=disable&gssencmode=disable"
    for command in ("migrate", "status", "init"):
        refusal = cli.run(command, settings={"database.url": url}, expect=1).stderr
        assert "the server is PostgreSQL 13.23, and outbox needs 14 or later" in refusal


def test_http_routes_need_their_token_file_and_other_events_need_brokers(db_outbox, db, tmp_path):
    token = tmp_path / "token"
    config = f"""routes = ({{ event_type = "stock.*"; name = "erp"; url = "http://127.0.0.1:{free_port()}/";
                              bearer_file = "{token}"; }});"""
    db_outbox.run("migrate")
    db.insert("stock.changed", "key")
    assert problem(db_outbox, config=config)["subject"] == "route"
    token.write_text("hunter2\n")
    assert "route" in sound(db_outbox, config=config)
    db.insert("order.created", "key")
    assert "no brokers are set" in problem(db_outbox, config=config)["message"]


@pytest.mark.parametrize("setting", ["admin.listen", "admin.trusted_proxies"])
def test_what_run_would_refuse_is_refused(outbox, setting):
    assert setting in outbox.run("check", settings={setting: "nonsense"}, expect=2).stderr


@pytest.mark.long
def test_it_creates_no_topic_on_a_cluster_that_would(new_outbox, new_kafka, db):
    kafka = new_kafka(properties={"auto.create.topics.enable": "true"})
    outbox = new_outbox(db, kafka)
    db.insert("orders", "key")
    assert problem(outbox)["message"] == 'topic "orders" does not exist'
    assert "orders" not in kafka.admin.list_topics(timeout=30).topics
    outbox.drain()
    assert "topic" in sound(outbox, settings={"kafka.default_topic": "orders"})
