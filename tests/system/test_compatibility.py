"""What scripts, dashboards and consumers rely on is the same as in the release. There may be more of it."""

import json
import re
import uuid

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import free_port, wait_until
from support.admin import BEARER, Admin
from support.paths import ROOT
from support.receiver import Receiver, http_route, routes
from support.traps import delivery_settings
from support.versions import release_source

FORMATS = ["plain", "cloudevents", "cloudevents-structured", "masstransit", "debezium"]
SENT, FAILED, HELD, DELAYED, ABSENT = (str(uuid.UUID(int=n)) for n in range(1, 6))
SETTINGS = {"publisher.max_event_size": "10kB", "retry.max_attempts": 1, "publisher.name": "relay"}
# Members whose value is the clock's, a measure, or a sentence for people. Only their type is compared.
FREE = {"time", "since", "started_at", "processed_at", "oldest_age_seconds", "rate", "version"}
FREE |= {"message", "hint", "evidence"}


def assert_kept(old, new, where):
    """`new` may have more members, and nothing else."""
    if isinstance(old, dict):
        assert isinstance(new, dict), where
        for name, value in old.items():
            assert name in new, f"{where} lacks {name}"
            if name in FREE:
                assert type(new[name]) is type(value), f"{where}: {name}"
            else:
                assert_kept(value, new[name], f"{where}: {name}")
    elif isinstance(old, list):
        assert isinstance(new, list), where
        assert len(new) == len(old), where
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            assert_kept(before, after, f"{where}[{index}]")
    else:
        assert (type(new), new) == (type(old), old), where


@pytest.fixture
def in_turn(new_outbox, new_release, postgres, kafka, cleanup):
    """Gives what a function returns for the release and for this program, each on a new database."""

    def run(observe):
        results = []
        for create in new_release, new_outbox:
            db = postgres.create_database()
            cleanup.callback(postgres.drop_database, db)
            program = create(db, kafka)
            program.settings |= SETTINGS
            results.append(observe(program, db))
        return results

    return run


def write_events(program, db, kafka):
    """Returns a function that takes the topic's name out of a text."""
    topic = kafka.topic(partitions=1)
    rows = {
        SENT: {"key": "a", "headers": {"correlation_id": "c-1"}},
        FAILED: {"key": "b", "payload_bytes": b"x" * 20_000},
        HELD: {"key": "b"},
        DELAYED: {"key": "c", "deliver_at": "2999-01-01"},
    }
    for second, (event, columns) in enumerate(rows.items()):
        db.insert("Made", id=event, topic=topic, created_at=f"2026-01-01 00:00:0{second}Z", **columns)
    program.drain(expect=1)
    return lambda text: text.replace(topic, "TOPIC")


def test_every_command_and_flag_is_still_there(cli, new_release):
    release = new_release()

    def commands(program):
        return set(re.findall(r"^  ([a-z]+)  +[A-Z]", program.run("--help").stdout, re.MULTILINE))

    def flags(program, command):
        """Each spelling, and whether it takes a value."""
        pattern = r"^  (?:(-\w), )?(--[a-z-]+)( [A-Z]\S*)?(?:  |$)"
        found = re.findall(pattern, program.run(command, "--help").stdout, re.MULTILINE)
        return {(name, bool(value)) for *names, value in found for name in names if name}

    assert len(commands(release)) == 15
    assert commands(release) <= commands(cli)
    for command in commands(release):
        assert {("--set", True), ("-h", False)} <= flags(release, command) <= flags(cli, command), command


def settings_of(source):
    """The default of each setting, from the reference that is made of the program's own table."""
    reference = (source / "docs/configuration.md").read_text().partition("\n## Reference\n")[2]
    return {
        (group, name): default.strip()
        for group, table in re.findall(r"^### ([a-z]+)\n\n((?:\|.*\n)+)", reference, re.MULTILINE)
        for name, default in re.findall(r"^\| `(\w+)` \|.*\|([^|]*)\|$", table, re.MULTILINE)
    }


def test_every_setting_is_still_there_with_its_default(db_outbox, db):
    db_outbox.settings["database.url"] = db.url  # whatever the file says
    released = settings_of(release_source())
    assert len(released) > 60
    assert released.items() <= settings_of(ROOT).items()

    def is_known(group, name):
        member = f'{{ {name} = "1"; }}'
        config = f"routes = ( {member} );" if group == "routes" else f"{group} = {member};"
        return "there is no setting" not in db_outbox.run("status", config=config, expect=None).stderr

    assert not is_known("retry", "mistyped")
    assert not is_known("routes", "mistyped")
    assert [setting for setting in released if not is_known(*setting)] == []


def test_exit_codes_and_json_are_the_same(in_turn, kafka):
    away = f"--set database.url=postgresql://127.0.0.1:{free_port()}/none"
    lines = f"""status; list; list --status held; list --key a --since 2025-01-01; list -n 1; list --inbox
        trace {SENT} --group none; trace {FAILED}; trace {HELD}; trace {ABSENT}; reconcile; reconcile --repair
        pause --reason why; pause; status; resume; retry --all --dry-run; retry {SENT} {ABSENT}; retry
        cancel {DELAYED}; retry {FAILED}; trace {FAILED}; replay {SENT}; cancel --all; purge --dry-run; purge
        list --status mistyped; status --mistyped; mistyped; trace; status {away}
        status --set retry.backoff=x"""

    def observe(program, db):
        plain = write_events(program, db, kafka)
        seen = {}
        for number, line in enumerate(re.split(r";|\n", lines)):
            result = program.run(*line.split(), "--json", expect=None)
            seen[f"{number} {line.strip()}"] = [result.code, json.loads(plain(result.stdout) or "null")]
        for line in "init", "migrate", "migrate --print", "run --drain", "--version", f"migrate {away}":
            seen[line] = program.run(*line.split(), expect=None).code
        return seen

    old, new = in_turn(observe)
    assert {outcome[0] for outcome in old.values() if isinstance(outcome, list)} == {0, 1, 2}
    assert_kept(old, new, "outbox")


@pytest.mark.parametrize("topic_exists", [True, False])
def test_check_gives_the_same_findings(in_turn, kafka, topic_exists):
    topic = kafka.topic(create=topic_exists)

    def observe(program, db):
        db.insert(topic)
        return program.json("check", expect=0 if topic_exists else 1)

    old, new = in_turn(observe)
    subjects = {finding["subject"] for finding in old["findings"]}
    new["findings"] = [finding for finding in new["findings"] if finding["subject"] in subjects]
    assert_kept(old, new, "check")


def test_the_api_and_the_metrics_are_the_same(in_turn, kafka):
    reads = "session status failures events events?status=failed&limit=1 events?limit=0 inbox mistyped retry"
    calls = [(path, None) for path in reads.split()]
    calls += [(f"{route}/{event}", None) for route in ("events", "trace") for event in (SENT, HELD, ABSENT)]
    calls += [("pause", {"reason": "why"}), ("retry", {"ids": [FAILED]}), ("replay", {"ids": [SENT]})]
    calls += [("cancel", {"all": True}), ("cancel", {}), ("resume", {}), ("changes?limit=1", None)]

    def observe(program, db):
        plain = write_events(program, db, kafka)
        admin = Admin(program)
        wait_until(lambda: admin.is_ready() and not admin.api("status")["unowned_partitions"], "readiness")
        metrics = {
            (family.type, sample.name, *sorted(sample.labels), sample.labels.get("le"))
            for family in text_string_to_metric_families(admin.request("/metrics").text)
            for sample in family.samples
        }
        seen = {}
        for path in "/", "/healthz", "/readyz", "/metrics", "/api/status", "/sign-in", "/sign-out":
            reply = admin.request(path)
            seen[path] = [reply.status, reply.headers["Content-Type"]]
        for path, body in calls:
            reply = admin.request(f"/api/{path}", BEARER, body)
            answer = json.loads(plain(reply.text))
            seen[f"{path} {body}"] = [reply.status, answer if reply.status == 200 else sorted(answer)]
            if path == "pause":  # so that no worker takes what the next calls make pending
                admin.instance.stop()
                admin = Admin(program, {"publisher.enabled": False})
        return metrics, seen

    (old_metrics, old), (new_metrics, new) = in_turn(observe)
    assert len(old_metrics) > 20
    assert old_metrics - new_metrics == set()
    assert_kept(old, new, "API")


def write_samples(db, event_type, first_id):
    headers = {"correlation_id": "c-1", "traceparent": f"00-{'a' * 32}-{'b' * 16}-01", "n": 1.5, "no": None}
    samples = [
        {"key": "order-1", "payload": '{"b": 1.10, "a": 12345678901234567890123}', "headers": headers},
        {"key": "ключ", "payload": '"é 😀"', "headers": {"id": "mine", "nested": {"a": [1]}}},
        {"key": "", "payload": None, "payload_bytes": b"\xff\x00", "headers": {"content-type": "a/b"}},
        {"key": None, "payload": None, "payload_bytes": b"[1]", "headers": None, "partition_key": 7},
        {"key": "gone", "payload": None},
    ]
    for number, columns in enumerate(samples, first_id):
        db.insert(event_type, id=uuid.UUID(int=number), created_at="2026-01-01 00:00:00.5Z", **columns)
    return len(samples)


@pytest.mark.parametrize("mode", ["at-least-once", "exactly-once"])
def test_records_and_requests_are_the_same_in_each_format(in_turn, kafka, cleanup, mode):
    def observe(program, db):
        receiver, topic = cleanup.enter_context(Receiver()), kafka.topic(partitions=7)
        members, count = [], 0
        for name in FORMATS:
            members.append(f'{{ event_type = "{name}"; topic = "{topic}"; format = "{name}"; }}')
            members.append(http_route(receiver.url, f"http-{name}", f"to-{name}", format=name))
            count += write_samples(db, name, 2 * count + 1)
            write_samples(db, f"http-{name}", 1000 + 2 * count)
        program.drain(delivery_settings(kafka, mode), config=routes(*members))
        records = {m.id: (m.partition, m.key, m.value, m.header_list) for m in kafka.wait_for(topic, count)}
        requests = {r.id: (r.body, r.headers | {"host": "", "user-agent": ""}) for r in receiver.requests}
        assert len(records) == len(requests) == count
        return records, requests

    old, new = in_turn(observe)
    assert new == old
