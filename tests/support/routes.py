"""Routes for a configuration file, and the settings of a delivery mode."""

import json

from .kafka import Kafka

QUICK = {"retry.backoff": "50ms", "retry.max_backoff": "100ms"}


def route(
    topic: str | None = None, event_type: str = "order.*", goes_on: bool = False, **members: object
) -> str:
    """One member of a configuration's `routes`."""
    members = {"event_type": event_type, "topic": topic, "continue": goes_on or None, **members}
    given = (f"{name} = {json.dumps(value)};" for name, value in members.items() if value is not None)
    return "{ " + " ".join(given) + " }"


def in_mode(kafka: Kafka, delivery: str) -> dict[str, str]:
    """With quick retries."""
    settings = QUICK | {"publisher.delivery": delivery}
    return settings | ({"kafka.transaction_topic": kafka.topic()} if delivery == "exactly-once" else {})
