"""SIGHUP puts a new configuration to work, and a mistake in it leaves the old one."""

import json
import os
import re
import signal

import pytest

from support import free_port, stays, unique, wait_until
from support.admin import BEARER, TOKEN, Admin
from support.secrets import Volume
from support.traps import delivery_settings, wait_transactions_ended
from support.writers import Writers

OUTCOME = re.compile(r"reloaded the configuration, on SIGHUP|the new configuration is refused.*")


class Site:
    """An instance with its admin port, and its file."""

    def __init__(self, outbox, text, settings=None):
        self.file = outbox.directory / "outbox.conf"
        self.file.write_text(text)
        outbox.env["OUTBOX_CONFIG"] = str(self.file)
        self.admin = Admin(outbox, settings)
        del outbox.env["OUTBOX_CONFIG"]
        self.instance = self.admin.instance
        wait_until(self.admin.is_ready, "the instance to be ready")

    def reload(self, text=None):
        """Returns what the log says of it."""
        if text is not None:
            self.file.write_text(text)
        before = len(OUTCOME.findall(self.instance.log))
        self.instance.signal(signal.SIGHUP)
        return wait_until(lambda: OUTCOME.findall(self.instance.log)[before:], "the outcome of a reload")[0]


def route(event_type, topic):
    return f'routes = ( {{ event_type = "{event_type}"; topic = "{topic}"; }} );'


def troubles(outbox):
    return [instance["trouble"] for instance in outbox.json("status")["instances"]]


@pytest.mark.concurrent
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
@pytest.mark.kinds("stamped", "append-only")
def test_reloads_under_load_lose_repeat_and_reorder_nothing(outbox, db, kafka, delivery):
    topic = kafka.topic()
    site = Site(outbox, "", delivery_settings(kafka, delivery))
    with Writers(db, topic, 10_000_000, pause=0.05) as writers:
        for turn in range(1, 6):
            # Not until it has caught up: if the writers are faster, each such wait is longer than the last.
            db.wait_processed(db.count("status = 1") + 500)
            text = f"publisher = {{ workers = {turn % 3 + 1}; batch_size = {turn * 40}; }};"
            assert "reloaded" in site.reload(text + route(f"other-{turn}", "unused"))
            assert site.admin.api("status")["table"]
    db.wait_processed()
    wait_transactions_ended(kafka, topic)

    assert len(outbox.verify(duplicates=False).messages) == writers.committed
    site.admin.wait_metrics(reloads_total=5, published_events_total=writers.committed, owned_partitions=16)
    assert [instance["workers"] for instance in outbox.json("status")["instances"]] == [3]


def test_a_new_route_takes_the_events_that_were_waiting(outbox, db, kafka):
    topic = kafka.topic()
    site = Site(outbox, route("order.*", kafka.topic(create=False)))
    db.insert_many(300, "order.created", keys=7)
    wait_until(lambda: db.entries() == 300, "the events to wait for their topic")

    site.reload(route("order.*", topic))

    db.wait_processed()
    assert len(outbox.verify(duplicates=False).messages) == 300


def test_retry_retention_and_the_log_follow_a_reload(outbox, db, kafka):
    site = Site(outbox, "")
    db.insert(kafka.topic())
    db.wait_processed()

    site.reload("""retry = { max_attempts = 1; }; log = { format = "json"; };
                   retention = { processed = "1s"; interval = "100ms"; };""")
    db.insert("illegal!")

    wait_until(lambda: db.sql("SELECT status, retry_count FROM outbox_messages") == [(2, 1)], "both to apply")
    line = site.instance.wait_log(".*failed attempt 1 of 1.*")[0]
    assert json.loads(line)["level"] == "warning"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("publisher = { wokers = 1; };", 'outbox.conf:1: there is no setting "publisher.wokers"'),
        ("routes = (", "syntax error"),
        ('kafka = { properties = [ "lingr.ms=1" ]; };', 'has no property "lingr.ms"'),
        ('kafka = { properties = [ "max.in.flight=6" ]; };', "cannot keep order"),
        ('alarm = { url = "${file:absent}"; };', "cannot read the file absent"),
        ('admin = { trusted_proxies = "proxy"; };', "is no address or network"),
        ('database = { table = "absent"; };', "absent"),
        (
            'kafka = { properties = [ "security.protocol=ssl", "ssl.ca.location=absent" ]; };',
            "ssl.ca.location",
        ),
    ],
)
def test_a_mistake_leaves_the_old_settings_at_work_and_shows_until_it_is_mended(
    outbox, db, kafka, text, cause
):
    good = route("order.*", kafka.topic())
    site = Site(outbox, good, {"publisher.lease": "3s"})

    assert cause in site.reload(text)

    db.insert_many(10, "order.created")
    db.wait_processed()
    site.admin.wait_metrics(reload_refused=1, reloads_total=0, ready=1)
    wait_until(lambda: cause in str(troubles(outbox)[0]), "the refusal in the status")
    assert "reloaded" in site.reload(good)
    site.admin.wait_metrics(reload_refused=0, reloads_total=1)
    wait_until(lambda: troubles(outbox) == [None], "the status to be clear")


def test_a_role_that_cannot_publish_does_not_replace_one_that_can(outbox, db, kafka):
    reader = unique("reader")
    db.sql(f"CREATE ROLE {reader} LOGIN IN ROLE pg_read_all_data")
    del outbox.env["OUTBOX_DATABASE_URL"]
    site = Site(outbox, f'database = {{ url = "{db.url}"; }};')
    assert "refused" in site.reload(f'database = {{ url = "{db.url_with(user=reader)}"; }};')
    db.insert(kafka.topic())
    db.wait_processed()


def test_trouble_with_one_server_lets_in_no_mistake_about_the_other(outbox, db, kafka_proxy):
    del outbox.env["OUTBOX_DATABASE_URL"]
    site = Site(
        outbox, f'database = {{ url = "{db.url}"; }};', {"kafka.brokers": f"127.0.0.1:{kafka_proxy.port}"}
    )
    kafka_proxy.refuse()
    wait_until(lambda: not site.admin.is_ready(), "the trouble")
    assert "refused" in site.reload(f'database = {{ url = "{db.url_with(user="absent")}"; }};')


def test_a_file_that_is_gone_or_a_pipe_is_not_taken_for_an_empty_one(outbox, kafka):
    site = Site(outbox, route("order.*", kafka.topic()))
    site.file.unlink()
    assert "is gone" in site.reload()
    os.mkfifo(site.file)
    assert "no regular file" in site.reload()


def test_publishing_is_turned_off_and_on(outbox, db, kafka):
    site = Site(outbox, "")
    site.reload("publisher = { enabled = false; };")
    db.insert(kafka.topic())
    stays(lambda: db.count("status = 0") == 1, "the event is pending")
    site.reload("")
    db.wait_processed()


def test_a_setting_that_needs_a_restart_is_named(outbox, tmp_path):
    file = tmp_path / "outbox.conf"
    file.write_text("")
    instance = outbox.start(args=("run", "-c", file))
    instance.wait_log("owns 16")
    file.write_text(f'admin = {{ listen = "127.0.0.1:{free_port()}"; }};')
    instance.signal(signal.SIGHUP)
    instance.wait_log(r"(?s)admin\.listen has changed, which needs a restart.*reloaded")


def test_a_drain_goes_on_under_the_new_configuration(outbox, db, kafka, tmp_path):
    file = tmp_path / "outbox.conf"
    file.write_text(f'kafka = {{ brokers = "127.0.0.1:{free_port()}"; }};')
    db.insert_many(10, kafka.topic())
    instance = outbox.start(args=("run", "--drain", "-c", file), env={"OUTBOX_KAFKA_BROKERS": None})
    instance.wait_log("starts as")
    file.write_text(f'kafka = {{ brokers = "{kafka.brokers}"; }};')
    instance.signal(signal.SIGHUP)
    instance.wait()
    assert len(outbox.verify(duplicates=False).messages) == 10


@pytest.mark.concurrent
def test_a_new_secret_comes_in_by_itself_but_without_an_edit_of_the_file(outbox, db, kafka, tmp_path):
    volume = Volume(tmp_path, {"token": f"{TOKEN}\n"})
    text = f'admin = {{ token = "${{file:{volume.path}/token}}"; }};' + route("order.*", kafka.topic())
    site = Site(outbox, text, {"admin.token": None})
    assert site.admin.request("/api/status", BEARER).status == 200
    assert "refused" in site.reload("half an edit")

    volume.replace({"token": "another-long-token\r\n"})

    site.instance.wait_log("reloaded the configuration, as .*/token has changed")
    assert site.admin.request("/api/status", BEARER).status == 401
    assert site.admin.request("/api/status", {"Authorization": "Bearer another-long-token"}).status == 200
    db.insert("order.created")
    db.wait_processed()
    stays(lambda: site.admin.metrics()["outbox_reloads_total"] == 1, "one reload", 2.5)
    assert site.admin.metrics()["outbox_reload_refused"] == 1
