"""Health, readiness and metrics, and the Prometheus and Grafana files that read them."""

import json
import os
import re
import subprocess

import pytest

from support import wait_until
from support.admin import BEARER, IDLE, Admin
from support.paths import ROOT

RULES = ROOT / "config/prometheus-alerts.yml"
DASHBOARD = ROOT / "config/grafana-dashboard.json"


def promtool(*args, stdin=""):
    done = subprocess.run(["promtool", *args], input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def wait_ready(admin, ready=True):
    wait_until(lambda: admin.is_ready() == ready, "ready" if ready else "not ready")


@pytest.mark.concurrent
@pytest.mark.embedded
def test_metrics_count_what_happened_and_show_nothing_of_events(outbox, db, kafka):
    topic, odd = kafka.topic(), 'secret"\n\x1b[2J<script>%s'
    db.insert_many(200, topic)
    db.insert(odd, odd, {"card": "secret"})
    db.insert(odd, odd)
    db.insert(topic, deliver_at="2999-01-01")
    admin = Admin(outbox, {"retry.backoff": "10ms"})

    metrics = admin.wait_metrics(
        ready=1,
        published_events_total=200,
        retried_events_total=2,
        failed_events_total=1,
        publish_latency_seconds_count=200,
        owned_partitions=16,
        lost_leases_total=0,
        table_up=1,
        table_failed_events=1,
        table_held_streams=1,
        table_held_events=1,
        table_backlog_events=1,
        table_delayed_events=1,
        table_instances=1,
        table_unowned_partitions=0,
    )
    assert metrics["outbox_publish_latency_seconds_bucket:300"] == 200
    assert 0 < metrics["outbox_publish_latency_seconds_sum"] < 200 * 300
    assert metrics["outbox_batch_events_sum"] >= 200
    assert metrics["outbox_table_oldest_due_age_seconds"] > 0
    text = admin.request("/metrics").text
    assert "secret" not in text + admin.request("/readyz").text
    promtool("check", "metrics", stdin=text)
    outbox.verify()


def test_the_reference_rules_and_dashboard_match_the_metrics(new_outbox, db, tmp_path):
    """TEST_UPDATE_DOCS=1 rewrites the reference."""
    admin = Admin(new_outbox(db), IDLE)
    declared = re.findall(r"# HELP (\S+) (.*)\n# TYPE \S+ (\w+)", admin.request("/metrics").text)
    reference = "".join(f"| `{name}` | {kind} | {meaning} |\n" for name, meaning, kind in declared)
    page = ROOT / "docs/monitoring.md"
    fresh = re.sub(r"(?m)(^\| `outbox_.*\n)+", reference, page.read_text())
    if os.environ.get("TEST_UPDATE_DOCS"):
        page.write_text(fresh)
    assert reference in page.read_text(), "run this test with TEST_UPDATE_DOCS=1"

    endings = {"histogram": ["_bucket", "_sum", "_count"]}
    served = {name + ending for name, _, kind in declared for ending in endings.get(kind, [""])}
    for path in (RULES, DASHBOARD):
        assert set(re.findall(r"outbox_\w+", path.read_text())) <= served
    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [
        each["expr"].replace("$__rate_interval", "1m") for panel in panels for each in panel["targets"]
    ]
    as_rules = {"groups": [{"name": "x", "rules": [{"record": "x", "expr": query} for query in queries]}]}
    (tmp_path / "dashboard.yml").write_text(json.dumps(as_rules))
    promtool("check", "rules", "--lint=none", tmp_path / "dashboard.yml")


def test_the_alert_rules_fire_once_for_a_table_however_many_instances_report_it():
    promtool("check", "rules", RULES)
    promtool("test", "rules", ROOT / "tests/system/alert_rules.yml")


@pytest.mark.concurrent
@pytest.mark.embedded
def test_an_instance_is_not_ready_while_the_broker_is_away(outbox, db, kafka, kafka_proxy):
    admin = Admin(outbox, {"kafka.brokers": kafka_proxy.address})
    wait_ready(admin)

    kafka_proxy.refuse()
    db.insert_many(10, kafka.topic())
    wait_ready(admin, False)
    assert "Kafka" in admin.request("/readyz").text
    assert admin.request("/healthz").status == 200
    admin.wait_metrics(ready=0, table_backlog_events=10, retried_events_total=0, published_events_total=0)
    kafka_proxy.restore()
    admin.wait_metrics(ready=1, table_backlog_events=0, published_events_total=10)
    outbox.verify()


@pytest.mark.embedded
def test_a_locked_table_makes_an_instance_not_ready_and_metrics_still_answer(outbox, db, kafka):
    topic = kafka.topic()
    admin = Admin(outbox)
    wait_ready(admin)

    with db.connect() as blocker:
        blocker.execute("LOCK TABLE outbox_messages")
        db.insert(topic, conn=blocker)
        metrics = admin.wait_metrics(ready=0, table_up=0)
        assert "outbox_table_backlog_events" not in metrics
        assert admin.request("/healthz").status == 200
    admin.wait_metrics(ready=1, table_up=1, published_events_total=1)
    outbox.verify()


@pytest.mark.embedded
def test_an_instance_is_not_ready_while_the_database_is_absent_or_silent(outbox, db, postgres, new_proxy):
    proxy = new_proxy(postgres.port)
    proxy.refuse()
    admin = Admin(outbox, {"database.url": db.url_with(port=proxy.port), "publisher.lease": "2s"})

    assert not admin.is_ready()
    assert admin.metrics()["outbox_table_up"] == 0
    assert admin.request("/api/status", BEARER).status == 503
    proxy.restore()
    admin.wait_metrics(ready=1, table_up=1)
    proxy.silence()
    wait_ready(admin, False)
    assert admin.request("/healthz").status == 200
    proxy.restore()
    admin.wait_metrics(ready=1, table_up=1)


@pytest.mark.concurrent
def test_connections_that_died_while_unused_fail_no_request(new_outbox, db):
    admin = Admin(new_outbox(db), IDLE)

    def end_connections():
        ended = "SELECT count(pg_terminate_backend(pid, 60000)) FROM pg_stat_activity WHERE {} AND {}"
        assert db.value(ended.format("datname = current_database()", "application_name ~ '^outbox'")) > 0

    admin.api("status")
    end_connections()
    assert admin.api("pause", {})["changed"]
    end_connections()
    assert admin.api("status")["paused"]


@pytest.mark.embedded
def test_paused_standing_by_and_disabled_instances_are_ready(outbox, db, kafka):
    pair = [Admin(outbox, {"publisher.distributed": False}) for _ in range(2)]
    disabled = Admin(outbox, IDLE)
    disabled.api("pause", {})

    wait_until(lambda: sorted(each.metrics()["outbox_owned_partitions"] for each in pair) == [0, 16])
    for admin in [*pair, disabled]:
        admin.wait_metrics(ready=1, table_pauses=1, table_instances=2)
    assert disabled.api("status").keys() == outbox.json("status").keys()


@pytest.mark.embedded
def test_a_scrape_reads_no_more_of_a_large_table_than_of_a_small_one(outbox, db, kafka, size):
    """Counts the blocks that PostgreSQL touches, which it reports when a connection ends."""

    def blocks_read():
        others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND {}"
        wait_until(lambda: db.value(others.format("application_name ~ '^outbox'")) == 0)
        db.sql("SELECT pg_stat_force_next_flush()")
        return db.value(
            "SELECT heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit"
            " FROM pg_statio_user_tables WHERE relname = 'outbox_messages'"
        )

    def cost_of_a_scrape_after(events):
        db.insert_many(events, topic)
        outbox.drain()
        before = blocks_read()
        admin = Admin(outbox, IDLE)
        metrics = admin.metrics()
        assert (metrics["outbox_table_up"], metrics["outbox_table_backlog_events"]) == (1, 0)
        admin.instance.stop()
        return blocks_read() - before

    topic = kafka.topic()
    db.sql("ALTER TABLE outbox_messages SET (autovacuum_enabled = false)")
    small = cost_of_a_scrape_after(1_000)
    assert 0 < cost_of_a_scrape_after(size(40_000, 2_000_000)) <= 3 * small
