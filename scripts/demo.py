"""What scripts/demo runs once everything is installed and built."""

import contextlib
import shlex
import signal
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from support import Database, EmbeddedKafka, Kafka, KafkaCluster, Message, Outbox, Postgres, wait_until

TOPIC = "orders"
STEPS = ("created", "paid", "shipped")
ORDERS = 600
LEASE = "2s"

# One statement, so the order's change and its event commit together or not at all.
ADVANCE_ORDER = """
    WITH changed AS (INSERT INTO orders VALUES (%(id)s, %(step)s)
                     ON CONFLICT (id) DO UPDATE SET state = excluded.state RETURNING *)
    INSERT INTO outbox_messages (event_type, message_key, payload)
    SELECT 'order.' || state, 'order-' || id, to_jsonb(changed) FROM changed
    RETURNING message_key, id::text"""

Streams = dict[str, list[str]]


def say(text: str = "") -> None:
    print(text, flush=True)


def write_orders(db: Database, step: str, written: Streams) -> None:
    """Takes every order one step on, and notes each event's id under its key."""
    with db.connect(autocommit=True) as connection:
        for order in range(1, ORDERS + 1):
            [(key, event_id)] = connection.execute(ADVANCE_ORDER, {"id": order, "step": step}).fetchall()
            written[key].append(event_id)
    say(f"Wrote {ORDERS} order.{step} events, each in its order's transaction.")


def wait_for_owners(db: Database, count: int) -> None:
    query = "SELECT count(DISTINCT instance) = %s AND count(*) = 16 FROM outbox_messages_leases"
    wait_until(lambda: db.value(query, (count,)), "the instances to share the partitions")


def publish_through_a_crash(outbox: Outbox, db: Database) -> Streams:
    written: Streams = defaultdict(list)
    victim = outbox.start({"publisher.name": "relay-1"})
    outbox.start({"publisher.name": "relay-2"})
    wait_for_owners(db, 2)
    say(f"Started relay-1 and relay-2, which share the table under a lease of {LEASE}.")

    write_orders(db, STEPS[0], written)
    victim.kill()
    killed_at = time.monotonic()
    say("Killed relay-1 with SIGKILL.")
    for step in STEPS[1:]:
        write_orders(db, step, written)
    db.wait_processed()
    say(f"relay-2 took over, and was done {time.monotonic() - killed_at:.1f} s after the kill.")
    return written


def report(written: Streams, messages: list[Message]) -> bool:
    """Prints what a consumer received, and says whether it is all that was written, in order."""
    received: Streams = defaultdict(list)
    say(f'\nA consumer of the topic "{TOPIC}" received, among others:')
    for message in messages:
        key = (message.key or b"").decode()
        if message.id not in received[key]:
            received[key].append(str(message.id))
        if key in ("order-1", "order-2"):
            say(f"  {key}  {message.headers['event_type']:<14} {(message.value or b'').decode()}")

    missing = sum(len(set(ids) - set(received[key])) for key, ids in written.items())
    disordered = sum(ids != [each for each in written[key] if each in ids] for key, ids in received.items())
    repeats = len(messages) - sum(map(len, received.values()))
    say(
        f"\n{sum(map(len, written.values()))} events written, {len(messages)} received: "
        f"{missing} missing, {disordered} orders out of order, {repeats} repeated after the crash."
    )
    return not missing and not disordered


def stay_up(outbox: Outbox, db: Database, kafka: Kafka) -> None:
    insert = (
        "INSERT INTO outbox_messages (event_type, message_key, payload) "
        "VALUES ('order.created', 'order-0', jsonb_build_object('total', 7))"
    )
    say("\nStill running. In another terminal, try:\n")
    say(f'  psql {db.url} -c "{insert}"')
    say(f"  kcat -b {kafka.brokers} -C -t {TOPIC} -e -q -f '%k %s  %h\\n' | grep order-0")
    say(f"  OUTBOX_DATABASE_URL={db.url} {shlex.quote(str(outbox.program))} status")
    say("\nCtrl-C stops everything and cleans up.")
    with contextlib.suppress(KeyboardInterrupt):
        signal.pause()


def show_state(db: Database) -> None:
    [(updated, sent)] = db.sql("""SELECT (SELECT count(*) FROM outbox_messages WHERE status <> 0),
                                         (SELECT count(*) FROM outbox_messages_events WHERE status = 1)""")
    say(f"The view shows {sent} events as sent; {updated} of the table's rows were updated.")


def demonstrate(kind: str, real_kafka: bool, keep: bool) -> bool:
    say(f"Starting a throwaway PostgreSQL and {'Apache Kafka' if real_kafka else 'an embedded broker'}.")
    with (
        tempfile.TemporaryDirectory(prefix="outbox-demo-") as directory,
        Postgres() as postgres,
        postgres.create_database() as db,
        KafkaCluster() if real_kafka else EmbeddedKafka() as kafka,
        Outbox(Path(directory), db, kafka) as outbox,
    ):
        kafka.topic(TOPIC)
        db.sql("CREATE TABLE orders (id integer PRIMARY KEY, state text NOT NULL)")
        outbox.migrate(kind)
        outbox.settings |= {"kafka.default_topic": TOPIC, "publisher.lease": LEASE}
        written = publish_through_a_crash(outbox, db)
        complete = report(written, kafka.read(TOPIC))
        show_state(db)
        if keep:
            stay_up(outbox, db, kafka)
    return complete


if __name__ == "__main__":
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        kind = "append-only" if "--append-only" in sys.argv else "stamped"
        sys.exit(0 if demonstrate(kind, "--kafka" in sys.argv, "--keep" in sys.argv) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
