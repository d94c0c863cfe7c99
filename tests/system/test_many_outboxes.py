"""One process publishes many outboxes, and none of them holds up another."""

import re
import signal
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support import stays, wait_until
from support.admin import BEARER, Admin
from support.paths import ROOT
from support.receiver import Receiver, http_route, routes
from support.traps import delivery_settings

DELIVERIES = ["at-least-once", "exactly-once"]


def connections(db):
    return db.sql(
        """SELECT pid, application_name FROM pg_stat_activity
           WHERE datname = current_database() AND application_name LIKE 'outbox %' ORDER BY 2"""
    )


def metric(admin, name):
    """Its samples, by outbox."""
    families = text_string_to_metric_families(admin.request("/metrics").text)
    samples = (sample for family in families for sample in family.samples if sample.name == f"outbox_{name}")
    return {sample.labels.get("outbox"): sample.value for sample in samples}


def start(company, settings=None):
    admin = Admin(company.outbox, settings)
    wait_until(admin.is_ready, "every outbox to be ready")
    return admin


def reload(company, admin):
    before = admin.instance.log.count("on SIGHUP") + admin.instance.log.count("is refused")
    company.save()
    admin.instance.signal(signal.SIGHUP)
    return wait_until(lambda: re.findall("on SIGHUP|is refused.*", admin.instance.log)[before:], "a reload")[
        0
    ]


def test_the_manuals_company_goes_from_one_file_to_delivered_events_and_grows(company, kafka):
    """With the very file of docs/deploying.md: three databases and twenty tenants."""
    section = (ROOT / "docs/deploying.md").read_text().partition("## Many outboxes")[2]
    text = re.search(r"```text\n(.*?)```", section, re.DOTALL)[1]
    outbox, topic, orders, refunds = company.outbox, kafka.topic(), kafka.topic(), kafka.topic()
    shop, billing = company.service("shop"), company.service("billing", table="events")
    saas = company.tenants(20)[0].db
    outbox.env |= {"SHOP_URL": shop.db.url, "BILLING_URL": billing.db.url, "SAAS_URL": saas.url}
    outbox.settings["kafka.transaction_topic"] = kafka.topic(partitions=1)
    text = text.replace('"kafka:9092"', f'"{kafka.brokers}"').replace('"orders"', f'"{orders}"')
    company.file.write_text(text)

    assert "outbox 22 of 22" in outbox.run("migrate").stderr
    outbox.run("check")
    admin = start(company)
    for place in company.places.values():
        place.write(topic)
    shop.write("order.created")
    assert company.verify(topic) == 220
    assert len(kafka.wait_for(orders, 10)) == 10
    assert metric(admin, "ready") == dict.fromkeys(company.places, 1)
    before = connections(saas)
    assert [name.removeprefix("outbox ") for _, name in before] == [
        "janitor",
        "keeper",
        "monitor",
        "worker 1",
        "worker 2",
    ]

    newcomer = company.tenant(saas, "tenant_acme")
    outbox.run("migrate", "--outbox", newcomer.name)
    newcomer.write(topic)
    assert company.verify(topic) == 230
    assert set(before) <= set(connections(saas))

    added = f'routes = ( {{ event_type = "refund.*"; topic = "{refunds}"; }},'
    company.file.write_text(text.replace("routes = (", added))
    admin.instance.signal(signal.SIGHUP)
    admin.instance.wait_log("reloaded the configuration")
    newcomer.write("refund.made")
    assert len(kafka.wait_for(refunds, 10)) == 10
    company.wait_processed()
    published = dict.fromkeys(company.places, 10) | {"shop": 20, newcomer.name: 20}
    wait_until(lambda: metric(admin, "published_events_total") == published, "the counts of each outbox")


@pytest.mark.concurrent
def test_outboxes_of_every_kind_share_a_database_and_keep_their_own_settings(company, kafka, cleanup):
    receiver = cleanup.enter_context(Receiver())
    topic, keyed, db = kafka.topic(), kafka.topic(), company.database()
    db.sql("CREATE TABLE mine (id serial PRIMARY KEY, k bytea, body jsonb, sent_at timestamptz)")
    columns = """columns = { id = "id"; key = "k"; key_format = "bytes"; payload = "body";
                            processed_at = "sent_at"; };"""
    company.service("mapped", db, f'{columns} kafka = {{ default_topic = "{keyed}"; }};', table="mine")
    del company.places["mapped"]
    company.service("plain", db)
    company.service("appended", db, table="appended")
    company.service("exact", db, 'publisher = { delivery = "exactly-once"; };', table="exact")
    company.service("hooked", db, routes(http_route(receiver.url, "*")), table="hooked")
    hooked = company.places.pop("hooked")
    company.outbox.settings["kafka.transaction_topic"] = kafka.topic(partitions=1)
    company.outbox.run("migrate", "--outbox", "appended", "--append-only")
    company.outbox.run("migrate")
    for place in [*company.places.values(), hooked]:
        place.write(topic, 300)
    db.sql("INSERT INTO mine (k, body) VALUES ('\\xff00', '{}')")
    company.places["plain"].db.insert(topic, "\\xff00")

    company.outbox.drain()

    assert company.verify(topic) == 901
    assert b"\\xff00" in {message.key for message in kafka.read(topic)}
    assert [message.key for message in kafka.read(keyed)] == [b"\xff\x00"]
    assert len(receiver.requests) == 300
    assert db.count("outbox_transaction IS NOT NULL") == 0


@pytest.mark.concurrent
@pytest.mark.parametrize("delivery", DELIVERIES)
def test_shared_producers_keep_each_outboxs_order_through_faults(company, kafka, kafka_proxy, delivery):
    topic, missing, tenants = kafka.topic(), kafka.topic(create=False), company.tenants(6)
    refusing = kafka.topic(config={"max.message.bytes": "2000"})
    company.outbox.settings |= delivery_settings(kafka, delivery) | {
        "kafka.brokers": kafka_proxy.address,
        "publisher.batch_size": 20,
        "publisher.lease": "3s",
        "retry.max_attempts": 1,
    }
    company.outbox.run("migrate")
    instances = [company.outbox.start() for _ in range(2)]

    for turn in range(12):
        for place in tenants:
            place.write(topic, 60)
        tenants[turn % 6].write(refusing, 1, size=5000, keys=0)
        tenants[0].write(missing, 5)
        wait_until(lambda: tenants[turn % 6].count("status = 1") > turn * 60, "progress")  # noqa: B023
        if turn % 4 == 1:
            kafka_proxy.cut()
        if turn % 4 == 3:
            instances.pop(0).kill()
            instances.append(company.outbox.start())
    kafka.topic(missing)
    company.wait_processed()

    assert company.verify(topic, duplicates=delivery == "at-least-once") == 12 * 6 * 60
    assert company.verify(missing, duplicates=delivery == "at-least-once") == 60
    assert [place.count("status = 2") for place in tenants] == [2] * 6


@pytest.mark.concurrent
@pytest.mark.parametrize("delivery", DELIVERIES)
def test_one_that_is_away_locked_or_not_migrated_stops_no_other(company, kafka, new_proxy, delivery):
    topic, far = kafka.topic(), company.database()
    proxy = new_proxy(far.server.port)
    away = company.service("away", far, url=far.url_with(port=proxy.port))
    locked, truncated, well = company.tenants(3)
    company.outbox.settings |= delivery_settings(kafka, delivery) | {"publisher.workers": 1}
    company.outbox.run("migrate")
    admin = start(company)
    before = connections(well.db)
    raw = company.tenant(well.db, "tenant_raw")
    well.db.sql(f"CREATE TABLE {raw.table} (LIKE {well.table} INCLUDING DEFAULTS)")
    well.db.sql(f"ALTER TABLE {raw.table} DROP outbox_seq")

    with ExitStack() as faults:
        proxy.silence()
        faults.callback(proxy.restore)
        blocker = faults.enter_context(well.db.connect())
        blocker.execute(f"TRUNCATE {truncated.table} RESTART IDENTITY; LOCK TABLE {locked.table}")
        locked.write(topic, conn=blocker)
        away.write(topic)

        def only_well_is_ready():
            well.write(topic, 1)
            company.wait_processed([well])
            return metric(admin, "ready") == dict.fromkeys(company.places, 0) | {well.name: 1}

        wait_until(only_well_is_ready, "the others' trouble to show")
        assert 'outbox "' in admin.request("/readyz").text
        admin.instance.wait_log(
            rf"\[{locked.name}\] .* failed: another transaction has kept the table locked"
        )
        log = admin.instance.log
        assert re.search(rf"\[{raw.name}\] .*has not been migrated", log)
        assert well.name not in "".join(line for line in log.splitlines() if " warning " in line)
        assert set(before) <= set(connections(well.db))
        well.db.sql(f"DROP TABLE {raw.table}")

    company.outbox.run("migrate", "--outbox", raw.name)
    for place in company.places.values():
        place.write(topic)
    company.wait_processed()
    company.verify(topic, duplicates=delivery == "at-least-once")
    wait_until(admin.is_ready, "every outbox to be ready again")


@pytest.mark.parametrize("delivery", DELIVERIES)
def test_a_quiet_outbox_passes_a_flooded_one(company, kafka, delivery):
    flood, topic = kafka.topic(), kafka.topic()
    flooded, quiet = company.tenants(2)
    company.outbox.settings |= delivery_settings(kafka, delivery)
    company.outbox.run("migrate")
    start(company, {"publisher.workers": 1, "publisher.batch_size": 5})

    flooded.write(flood, 100_000)
    wait_until(lambda: flooded.count("status = 1"), "the flood to begin")
    for _ in range(5):
        quiet.write(topic, 1)
        company.wait_processed([quiet])

    assert flooded.count("status = 0") > 0
    assert company.verify(topic) == 5


def test_a_late_commit_is_not_skipped_in_any_outbox_nor_in_a_table_that_two_entries_name(company, kafka):
    topic, tenants = kafka.topic(), company.tenants(3)
    company.service("again", tenants[1].db, table="tenant_01.outbox_messages")
    del company.places["again"]
    company.outbox.run("migrate")
    start(company)
    wait_until(lambda: all(not each["unowned_partitions"] for each in company.reports("status").values()))
    wait_until(
        lambda: (
            [len(each["partitions"]) for each in company.reports("status")["again"]["instances"]] == [8, 8]
        )
    )

    with tenants[0].db.connect() as late:
        for place in tenants:
            place.write(topic, 40, keys=40, prefix=f"late-{place.name}-", conn=late)
            place.write(topic, 40, keys=40)
        company.wait_processed()
        stays(lambda: len(kafka.read(topic)) == 120, "the late ones to be unseen", 1.5)
    for place in tenants:
        place.write(topic, 40, keys=40, prefix=f"late-{place.name}-")

    assert company.verify(topic) == 360
    assert "triggers off" not in company.outbox.instances[0].log


def test_short_locks_neither_retire_the_shared_producer_nor_keep_leases_from_being_handed_back(
    company, kafka
):
    topic, (place, _) = kafka.topic(), company.tenants(2)
    company.outbox.settings |= delivery_settings(kafka, "exactly-once")
    company.outbox.run("migrate")
    instance = start(company, {"publisher.workers": 1}).instance
    place.db.sql(
        f"""CREATE TABLE ids (id text);
            CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO public.ids VALUES (split_part(NEW.outbox_transaction, ':', 1));
                RETURN NULL; END $$;
            CREATE TRIGGER note AFTER UPDATE ON {place.table} FOR EACH ROW
            WHEN (NEW.outbox_transaction IS NOT NULL) EXECUTE FUNCTION note()"""
    )
    hold = f"LOCK TABLE {place.table}_leases IN EXCLUSIVE MODE"
    place.write(topic)
    company.wait_processed()

    with place.db.connect() as blocker:
        blocker.execute(hold)
        place.write(topic)
        stays(lambda: place.count("status = 0") == 10, "the events to wait")
    assert company.verify(topic) == 20
    assert place.db.value("SELECT count(DISTINCT id) FROM ids") == 1

    company.wait_processed()
    with place.db.connect() as blocker:
        blocker.execute(hold)
        instance.signal(signal.SIGTERM)
        stays(lambda: instance.running, "the stop to wait", 0.5)
    instance.wait()
    assert place.db.count(table=f"{place.table}_leases") == 0


def test_all_outboxes_together_keep_to_max_in_flight(company, kafka, kafka_proxy):
    topic, tenants = kafka.topic(), company.tenants(8)
    company.outbox.run("migrate")
    start(company, {"kafka.brokers": kafka_proxy.address, "publisher.max_in_flight": "1MB"})
    for place in tenants:
        place.write(topic, 20, size=10_000)
    company.wait_processed()
    kafka_proxy.delay(0.3)

    def leased():
        counts = " + ".join(
            f"(SELECT count(*) FROM {place.table} WHERE locked_by IS NOT NULL AND status = 0)"
            for place in tenants
        )
        return tenants[0].db.value(f"SELECT {counts}")

    with tenants[0].db.connect() as conn:
        for place in tenants:
            place.write(topic, 500, size=10_000, conn=conn)
    wait_until(
        lambda: all(place.count("status = 1") > 60 for place in tenants), "every outbox to be under way"
    )
    stays(lambda: leased() * 10_000 <= 1_000_000, "the leased events to fit", 2)


@pytest.mark.concurrent
def test_a_tenant_that_is_dropped_with_events_in_flight_is_let_go(company, kafka, cleanup):
    receiver = cleanup.enter_context(Receiver())
    receiver.answer = receiver.hold
    topic, (gone, stays_on) = kafka.topic(), company.tenants(2, more=routes(http_route(receiver.url)))
    company.outbox.run("migrate")
    admin = start(company, {"publisher.workers": 1})
    gone.write("hook")
    receiver.wait_for(3)

    gone.db.sql('DROP SCHEMA "tenant_00" CASCADE')
    del company.places[gone.name]

    admin.instance.wait_log(f'outbox "{gone.name}" is gone')
    admin.instance.wait_log("stopping with 10 events unfinished")
    receiver.close()
    assert admin.is_ready()
    assert metric(admin, "ready") == {stays_on.name: 1}
    again = company.tenant(gone.db, "tenant_00")
    company.outbox.run("migrate")
    for place in (again, stays_on):
        place.write(topic)
    assert company.verify(topic) == 20


def test_instances_share_every_outbox_also_with_a_process_of_its_own(company, kafka, new_outbox):
    topic, tenants = kafka.topic(), company.tenants(4)
    company.outbox.run("migrate", "--partitions", 6)
    company.outbox.start()
    company.outbox.start()
    company.outbox.start(args=("run", "--outbox", tenants[1].name))
    new_outbox(tenants[0].db, kafka, migrate=False).start({"database.table": tenants[0].table})

    def shares():
        reports = company.reports("status")
        return [[len(each["partitions"]) for each in reports[place.name]["instances"]] for place in tenants]

    wait_until(lambda: shares() == [[2, 2, 2], [2, 2, 2], [3, 3], [3, 3]], "even shares")
    for place in tenants:
        place.write(topic, 100, keys=30)
    assert company.verify(topic) == 400


@pytest.mark.concurrent
def test_a_reload_adds_and_removes_outboxes_and_refuses_a_mistake_in_one(company, kafka):
    topic, kept, removed = kafka.topic(), company.service("kept"), company.service("removed")
    company.outbox.run("migrate")
    admin = start(company)
    right = company.entries["kept"]

    company.entries["kept"] = right.replace("outbox_messages", "outbox_mesages")
    assert re.search('is refused.*outbox "kept".*does not exist', reload(company, admin))
    company.entries["kept"] = right
    del company.entries["removed"], company.places["removed"]
    assert "refused" not in reload(company, admin)
    added = company.service("added")
    assert "refused" not in reload(company, admin)
    company.outbox.run("migrate", "--outbox", "added")

    for place in (kept, added, removed):
        place.write(topic)
    assert company.verify(topic) == 20
    assert removed.count("status = 0") == 10
    wait_until(lambda: not connections(removed.db), "the connections to end")


def test_a_drain_finishes_the_others_and_names_the_one_that_it_cannot(company, kafka):
    topic, (stuck, *others) = kafka.topic(), company.tenants(3)
    company.outbox.run("migrate")
    stuck.write(kafka.topic(create=False))
    for place in others:
        place.write(topic, 500)

    assert f'outbox "{stuck.name}": events are still waiting' in company.outbox.drain(expect=1).stderr
    assert company.verify(topic) == 1000
    company.outbox.run("run", "--drain", "--outbox", others[0].name)


def test_a_drain_fails_while_the_schemas_cannot_be_listed(company, new_proxy):
    db = company.tenants(1)[0].db
    proxy = new_proxy(db.server.port)
    company.file.write_text(company.file.read_text().replace(db.url, db.url_with(port=proxy.port)))
    proxy.refuse()

    assert 'outbox "tenants": PostgreSQL' in company.outbox.drain(expect=1).stderr


def test_each_outbox_is_purged_and_alarmed_by_its_own_settings(company, kafka, cleanup):
    receiver = cleanup.enter_context(Receiver())
    topic, db = kafka.topic(), company.database()
    company.top = f'alarm = {{ url = "{receiver.url}"; }}; retry = {{ max_attempts = 1; }};'
    keeping = company.service("keeping", db)
    brief = company.service(
        "brief", db, 'retention = { processed = "1s"; interval = "200ms"; };', table="brief"
    )
    company.outbox.run("migrate")
    start(company)

    for place in (keeping, brief):
        place.write(topic)
    db.insert(topic, headers="7", table="brief")

    alarm = receiver.wait_for(1)[0].json()
    assert (alarm["outbox"], alarm["alarm"], alarm["failed"]) == ("brief", "failed_events", 1)
    assert "on brief" in alarm["text"]
    wait_until(lambda: brief.count() == 1, "the purge")
    assert keeping.count("status = 1") == 10


@pytest.mark.concurrent
def test_the_api_and_the_metrics_know_outboxes_by_name(company, kafka):
    topic, shop, tenant = kafka.topic(), company.service("shop"), company.tenants(1)[0]
    odd = company.tenant(tenant.db, 'tenant_"a\\b*\n%s')
    company.outbox.run("migrate")
    admin = start(company)

    def paused():
        return {report["outbox"]: report["paused"] for report in admin.api("status")["outboxes"]}

    refusal = admin.request("/api/pause", BEARER, {})
    assert (refusal.status, 'needs "outbox"' in refusal.json()["error"]) == (400, True)
    assert admin.request("/api/status?outbox=shpo", BEARER).status == 400
    assert [report["changed"] for report in admin.api("pause", {"outbox": "tenants"})["outboxes"]] == [
        True
    ] * 2
    assert paused() == {shop.name: False, tenant.name: True, odd.name: True}

    odd.write(topic, 4)
    backlog = {shop.name: 0, tenant.name: 0, odd.name: 4}
    wait_until(lambda: metric(admin, "table_backlog_events") == backlog, "the backlog of each")
    assert metric(admin, "reloads_total") == {None: 0}
    event = tenant.db.insert(topic, table=tenant.table)
    assert [report["outbox"] for report in admin.api(f"events/{event}")["outboxes"]] == [tenant.name]
    assert admin.request(f"/api/events/{event}?outbox=shop", BEARER).status == 404

    shop.db.sql("DROP TABLE outbox_messages CASCADE")
    reports = {report["outbox"]: report for report in admin.api("status")["outboxes"]}
    assert "does not exist" in reports["shop"]["failure"]["error"]
    assert reports[odd.name]["backlog"] == 4
    wait_until(
        lambda: metric(admin, "table_up") == {"shop": 0, tenant.name: 1, odd.name: 1}, "shop to be down"
    )
