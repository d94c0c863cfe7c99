"""The harness itself: a check that cannot fail, or a fault that does not bite, would prove nothing."""

import time

import psycopg
import pytest

from support import EmbeddedKafka, Kafka, invariant


@pytest.fixture
def published(db, kafka, monkeypatch):
    """Checks three processed rows of one stream against the messages that a test sends in their name."""
    monkeypatch.setattr(invariant, "PATIENCE_SECONDS", 0)
    topic = kafka.topic()
    db.sql("""CREATE TABLE outbox_messages (
                  id uuid DEFAULT gen_random_uuid(), event_type text, message_key text, payload jsonb,
                  status int DEFAULT 1, deliver_at timestamptz, outbox_seq serial, published_topic text)""")
    ids = [db.insert(topic, "key") for _ in range(3)] + ["no-such-row"]

    def check(order):
        producer = kafka.producer()
        for index in order:
            producer.produce(topic, b"value", b"key", headers={"id": ids[index]})
        assert producer.flush(60) == 0
        return invariant.verify(db, kafka, (), duplicates=True, ordered=True, table="outbox_messages")

    return check


@pytest.mark.embedded
def test_the_invariant_counts_a_late_repeat(published):
    assert published([0, 1, 2, 0]).duplicates == 1


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("order", "complaint"), [([0, 2], "lost"), ([0, 1, 2, 3], "no row"), ([0, 2, 1], "out of order")]
)
def test_the_invariant_catches(published, order, complaint):
    with pytest.raises(AssertionError, match=complaint):
        published(order)


def test_the_proxy_delays_cuts_silences_and_refuses(db, new_proxy):
    proxy = new_proxy(db.server.port)
    url = db.url_with(port=proxy.port)
    with psycopg.connect(url, autocommit=True) as connection:
        proxy.delay(0.1)
        began = time.monotonic()
        connection.execute("SELECT 1")
        assert time.monotonic() - began >= 0.2
        proxy.cut()
        with pytest.raises(psycopg.OperationalError):
            connection.execute("SELECT 1")
    proxy.silence()
    with pytest.raises(psycopg.errors.ConnectionTimeout):
        psycopg.connect(url, connect_timeout=2)
    proxy.refuse()
    with pytest.raises(psycopg.OperationalError, match="refused"):
        psycopg.connect(url)
    proxy.restore()
    psycopg.connect(url).close()


def test_clients_of_the_kafka_proxy_cannot_go_around_it(kafka, kafka_proxy):
    client = Kafka(kafka_proxy.address)
    brokers = client.admin.list_topics(kafka.topic(), 60).brokers.values()
    assert [broker.port for broker in brokers] == [kafka_proxy.port]


def test_a_crash_of_postgres_empties_unlogged_tables(new_postgres):
    server = new_postgres()
    with server.create_database() as db:
        db.sql("CREATE UNLOGGED TABLE volatile AS SELECT 1")
        server.crash()
        server.start()
        assert db.count(table="volatile") == 0


def test_the_embedded_broker_keeps_a_message():
    with EmbeddedKafka() as kafka:
        topic = kafka.topic(partitions=7)
        producer = kafka.producer()
        producer.produce(topic, b"value", partition=6)
        assert producer.flush(60) == 0
        assert [(message.partition, message.value) for message in kafka.read(topic)] == [(6, b"value")]
