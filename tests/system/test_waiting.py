"""Faults that are not the event's own: it waits, is charged nothing, and goes by itself after repair."""

import re

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from support import stays, wait_until

pytestmark = pytest.mark.kinds("stamped", "append-only")

# Were waiting charged, these would fail an event at once.
IMPATIENT = {"retry.max_attempts": 1, "retry.backoff": "100ms", "publisher.lease": "5s"}
LOGIN = {
    "OUTBOX_KAFKA_PROPERTY_SECURITY_PROTOCOL": "SASL_PLAINTEXT",
    "OUTBOX_KAFKA_PROPERTY_SASL_MECHANISM": "PLAIN",
    "OUTBOX_KAFKA_PROPERTY_SASL_USERNAME": "relay",
    "OUTBOX_KAFKA_PROPERTY_SASL_PASSWORD": "right",
}


def untouched(db, event_type):
    return db.count("event_type = %s AND status = 0 AND retry_count = 0", (event_type,))


@pytest.fixture
def guarded(new_kafka):
    """A broker with logins and ACLs, where the tests' own client may do anything."""
    return new_kafka(
        listeners={"LOGIN": "SASL_PLAINTEXT"},
        properties={
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.login.plain.sasl.jaas.config": (
                'org.apache.kafka.common.security.plain.PlainLoginModule required user_relay="right";'
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        },
    )


def allow(kafka, topic, operation):
    resource = ResourceType.TOPIC, topic, ResourcePatternType.LITERAL
    binding = AclBinding(*resource, "User:relay", "*", operation, AclPermissionType.ALLOW)
    kafka.admin.create_acls([binding])[binding].result(60)


@pytest.mark.embedded
@pytest.mark.parametrize("from_the_start", [True, False])
def test_events_wait_for_a_broker_that_is_down(outbox, db, kafka, kafka_proxy, size, from_the_start):
    topic = kafka.topic()
    if from_the_start:
        kafka_proxy.refuse()
    instance = outbox.start(IMPATIENT | {"kafka.brokers": kafka_proxy.address})
    if not from_the_start:
        db.insert_many(100, topic)
        db.wait_processed()
        kafka_proxy.refuse()
    db.insert_many(2000, topic)
    instance.wait_log(f"{kafka_proxy.address}|(?i:broker)s? .*down")
    stays(lambda: untouched(db, topic) == 2000, "nothing is marked or charged", size(3, 60))
    assert len(instance.log.splitlines()) < 50

    kafka_proxy.restore()
    db.wait_processed()
    assert db.count("status <> 1 OR retry_count > 0") == 0
    outbox.verify()


def test_events_wait_while_the_login_is_refused_or_their_topic_forbidden(db, guarded, new_outbox):
    outbox = new_outbox(db, guarded)
    outbox.settings |= IMPATIENT | {"kafka.brokers": guarded.address("LOGIN")}
    outbox.env |= LOGIN
    allowed, hidden, read_only = (guarded.topic() for _ in range(3))
    allow(guarded, allowed, AclOperation.WRITE)
    allow(guarded, read_only, AclOperation.DESCRIBE)
    for topic in (hidden, read_only, allowed) * 2:
        db.insert_many(100, topic, keys=20)

    refused = outbox.start(env={"OUTBOX_KAFKA_PROPERTY_SASL_PASSWORD": "wrong"})
    refused.wait_log("(?i)authentication")
    stays(lambda: db.count("status = 0 AND retry_count = 0") == 600, "nothing is marked or charged", 2)
    refused.stop()

    instance = outbox.start()
    db.wait_processed(200)
    for topic in (hidden, read_only):
        instance.wait_log(f"(?im)^(?=.*{topic}).*(authoriz|forbid)")
        db.insert_many(100, topic, keys=20)
    db.insert_many(100, allowed, keys=20)
    db.wait_processed(300)
    assert (untouched(db, hidden), untouched(db, read_only)) == (300, 300)

    for topic in (hidden, read_only):
        allow(guarded, topic, AclOperation.WRITE)
    db.wait_processed(900)
    assert db.count("retry_count > 0") == 0
    outbox.verify(duplicates=False)


def test_a_missing_topic_delays_only_its_own_events(outbox, db, kafka):
    missing, present = kafka.topic(create=False), kafka.topic()
    instance = outbox.start(IMPATIENT)
    for passed in (500, 1000, 1500):
        db.insert_many(500, missing)
        db.insert_many(500, present)
        # The client alone would sit on a missing topic's events for 30 s.
        db.wait_processed(passed, timeout=25)
    instance.wait_log(f"(?im)^(?=.*{missing}).*(exist|unknown|missing)")
    assert untouched(db, missing) == 1500
    assert "create the topic" in outbox.run("status").stdout

    kafka.topic(missing)
    db.insert_many(500, missing)
    db.wait_processed(3500)
    assert db.count("retry_count > 0") == 0
    outbox.verify(duplicates=False)


def test_events_of_a_missing_topic_go_in_order_once_rerouted(outbox, db, kafka):
    missing, target = kafka.topic(create=False), kafka.topic()
    db.insert_many(300, missing, keys=30)
    instance = outbox.start(IMPATIENT)
    instance.wait_log(re.escape(missing))
    wait_until(lambda: db.entries() == 300, "the events to be parked")
    instance.stop()

    db.insert_many(300, missing, keys=30)
    outbox.drain(config=f'routes = ({{ event_type = "*"; topic = "{target}"; }});')
    assert len(outbox.verify(duplicates=False).messages) == 600


@pytest.mark.kinds("stamped")
def test_events_wait_for_a_topic_that_is_deleted_and_created_again(outbox, db, kafka):
    topic, other = kafka.topic(), kafka.topic()
    outbox.start(IMPATIENT)
    db.insert_many(100, topic)
    db.wait_processed()
    kafka.delete_topic(topic)
    wait_until(lambda: topic not in kafka.admin.list_topics(timeout=60).topics, "the topic to go")
    db.sql("DELETE FROM outbox_messages")

    db.insert_many(300, topic)
    db.insert_many(300, other)
    db.wait_processed(300)
    stays(lambda: untouched(db, topic) == 300, "nothing is marked or charged")
    kafka.topic(topic)
    db.wait_processed(600, timeout=90)
    assert db.count("retry_count > 0") == 0
    outbox.verify()
