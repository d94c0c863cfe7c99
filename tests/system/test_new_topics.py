"""With kafka.create_topics a missing topic is made, and a refusal is waited out with its cause."""

import re

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from support import KafkaCluster, stays, wait_until

CREATE = {"kafka.create_topics": True}
EXACTLY_ONCE = {"publisher.delivery": "exactly-once"}


def missing_topic(kafka):
    """It is deleted after the test, as those that the test creates are."""
    kafka.topics.append(kafka.topic(create=False))
    return kafka.topics[-1]


def partitions_of(kafka):
    return {name: len(topic.partitions) for name, topic in kafka.admin.list_topics(timeout=60).topics.items()}


def created(instance):
    return re.findall(r'created topic "(.*?)"', instance.log)


def wait_for_cause(outbox, words):
    return wait_until(lambda: words in (shown := outbox.run("status", expect=None).stdout) and shown, words)


@pytest.mark.kinds
def test_a_drain_creates_its_topics_and_the_transaction_topic(outbox, db, kafka):
    topic, transactions = missing_topic(kafka), missing_topic(kafka)
    outbox.settings |= CREATE | EXACTLY_ONCE | {"kafka.transaction_topic": transactions}
    db.insert_many(300, topic, keys=20)

    outbox.drain({"kafka.topic_partitions": 5, "kafka.topic_replicas": 1})

    outbox.verify(duplicates=False)
    assert db.count("status = 1 AND retry_count = 0") == 300
    assert [partitions_of(kafka)[name] for name in (topic, transactions)] == [5, 1]


def test_check_finds_out_that_it_could_and_creates_nothing(outbox, db, kafka):
    topic, transactions, dead = (missing_topic(kafka) for _ in range(3))
    outbox.settings |= EXACTLY_ONCE | {
        "kafka.transaction_topic": transactions,
        "retry.dead_letter_topic": dead,
    }
    db.insert(topic)

    outbox.run("check", expect=1)
    passed = outbox.run("check", settings=CREATE).stdout
    refused = outbox.run("check", settings=CREATE | {"kafka.topic_replicas": 3}, expect=1).stdout

    for name in (topic, transactions, dead):
        assert f'"{name}" will be created' in passed
        assert f'"{name}" does not exist, and cannot be created' in refused
        assert name not in partitions_of(kafka)
    assert refused.count("kafka.topic_replicas") == 3


def test_many_topics_are_made_ten_a_second_and_a_drain_waits_for_them(outbox, db, kafka):
    topics = [missing_topic(kafka) for _ in range(60)]
    for topic in topics:
        db.insert(topic, "key")

    outbox.drain(CREATE)

    assert db.count("status = 1 AND retry_count = 0") == 60
    # The last request cannot leave before five others have had their second. A slow machine only adds to it.
    assert (
        db.value("SELECT extract(epoch FROM max(processed_at) - max(created_at)) FROM outbox_messages") >= 5
    )


@pytest.mark.concurrent
def test_instances_race_for_a_topic_without_harm(outbox, db, kafka):
    instances = [outbox.start(CREATE | {"kafka.topic_partitions": 2}) for _ in range(2)]
    for instance in instances:
        instance.wait_log("owns 8 of 16")
    topic = missing_topic(kafka)

    db.insert_many(500, topic)
    db.wait_processed()

    outbox.verify()
    assert sum(instance.log.count(f'created topic "{topic}"') for instance in instances) == 1
    assert not any("cannot be created" in instance.log for instance in instances)


def test_too_many_replicas_wait_at_no_cost_and_hold_up_nobody(outbox, db, kafka):
    topic = missing_topic(kafka)
    waiting = db.insert(topic, "key")
    db.insert_many(100, kafka.topic())

    drained = outbox.drain(CREATE | {"kafka.topic_replicas": 3}, expect=1)

    assert "cannot be created" in drained.stderr
    assert "kafka.topic_replicas" in wait_for_cause(outbox, "cannot be created")
    assert db.count("status = 1") == 100
    assert (db.row(waiting)["status"], db.row(waiting)["retry_count"]) == (0, 0)


def test_kafkas_own_names_and_paused_topics_are_not_created(outbox, db, kafka):
    own, paused = f"__{missing_topic(kafka)}", missing_topic(kafka)
    db.insert(paused)
    outbox.run("pause", "--destination", paused)
    db.insert("any", topic=own)

    outbox.start(CREATE)

    wait_for_cause(outbox, "left to Kafka")
    stays(lambda: not {own, paused} & set(partitions_of(kafka)), "neither topic exists")


def test_a_refusal_by_acl_is_tried_again_and_the_brokers_own_creation_is_not_used(new_outbox, db, cleanup):
    properties = {
        "auto.create.topics.enable": "true",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": (
            'org.apache.kafka.common.security.plain.PlainLoginModule required user_relay="password";'
        ),
    }
    kafka = cleanup.enter_context(KafkaCluster(properties=properties, listeners={"LOGIN": "SASL_PLAINTEXT"}))
    outbox = new_outbox(db, kafka)
    outbox.settings |= CREATE | {"kafka.topic_partitions": 7, "kafka.brokers": kafka.address("LOGIN")}
    login = {"security.protocol": "sasl_plaintext", "sasl.mechanism": "PLAIN"}
    login |= {"sasl.username": "relay", "sasl.password": "password"}
    outbox.settings |= {f"kafka.property.{name}": value for name, value in login.items()}

    def allow(operation):
        topics = ResourceType.TOPIC, "orders", ResourcePatternType.PREFIXED
        binding = AclBinding(*topics, "User:relay", "*", operation, AclPermissionType.ALLOW)
        kafka.admin.create_acls([binding])[binding].result(60)

    allow(AclOperation.WRITE)
    db.insert_many(10, "orders.eu")
    instance = outbox.start({"publisher.workers": 1})
    wait_for_cause(outbox, "the ACL Create")
    assert "the ACL Create" in outbox.run("check", expect=1).stdout

    allow(AclOperation.CREATE)
    db.wait_processed()
    db.insert_many(10, "orders.us")
    db.wait_processed()

    outbox.verify("orders.eu", "orders.us")
    assert db.count("retry_count > 0") == 0
    assert instance.log.count("cannot be created") == 1
    assert [partitions_of(kafka)[name] for name in ("orders.eu", "orders.us")] == [7, 7]


def test_a_dead_letter_topic_is_created_when_it_is_needed(outbox, db, kafka):
    compacted, dead = kafka.topic(config={"cleanup.policy": "compact"}), missing_topic(kafka)
    outbox.settings |= CREATE | {"retry.max_attempts": 1, "retry.dead_letter_topic": dead}
    without_key = db.insert(compacted)

    outbox.drain()

    assert [message.id for message in kafka.read(dead)] == [without_key]


def test_topics_whose_events_are_gone_are_not_created_any_more(outbox, db, kafka):
    mistakes, last = [missing_topic(kafka) for _ in range(200)], missing_topic(kafka)
    db.sql("INSERT INTO outbox_messages (event_type, payload) SELECT unnest(%s::text[]), '{}'", [mistakes])
    instance = outbox.start(CREATE | {"kafka.topic_partitions": 1, "publisher.workers": 1})
    wait_until(lambda: len(created(instance)) >= 20, "the first topics")

    db.sql("DELETE FROM outbox_messages")
    db.insert(last)
    too_many = len(created(instance)) + 100

    wait_until(lambda: last in created(instance) or len(created(instance)) >= too_many, "its turn")
    assert len(created(instance)) < too_many
