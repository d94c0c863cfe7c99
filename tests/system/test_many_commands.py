"""The configuration and the commands, with several outboxes."""

import json

import pytest

from support import free_port, wait_until
from support.company import entry

NOWHERE = f"postgresql://nobody:hush-hush@127.0.0.1:{free_port()}/nothing"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("outboxes = ();", "outboxes is not a list with an entry"),
        ('outboxes = { name = "a"; };', "outboxes is not a list with an entry"),
        ('outboxes = ( "a" );', "needs a name"),
        ("outboxes = ( { } );", "needs a name"),
        ('outboxes = ( { name = "a/b"; } );', "needs a name"),
        ('outbox = ( { name = "a"; } );', 'the nearest is "outboxes"'),
        ('outboxes = ( { name = "a"; } );', 'database.url is not set for "a"'),
        ('outboxes = ( { name = "a"; url = "x"; } );', 'there is no setting "url"'),
        ('outboxes = ( { name = "a"; outboxes = (); } );', 'there is no group "outboxes"'),
        (
            'outboxes = ( { name = "a"; publisher = { workers = 3; }; } );',
            "publisher.workers is the same for all",
        ),
        (
            'outboxes = ( { name = "a"; kafka = { brokers = "b:1"; }; } );',
            "kafka.brokers is the same for all",
        ),
        (
            f"outboxes = ( {entry('a', NOWHERE)}, {entry('a', NOWHERE, table='b')} );",
            'two entries have the name "a"',
        ),
        (f"outboxes = ( {entry('a', NOWHERE)}, {entry('b', NOWHERE)} );", '"b" has the same table as "a"'),
        (f"outboxes = ( {entry('a', NOWHERE, table='s.t', schemas='*')} );", "database.table names a schema"),
    ],
)
def test_a_mistake_in_the_list_is_named_with_its_line(cli, text, message):
    errors = cli.run("status", config=f"\n{text}", expect=2).stderr
    assert message in errors
    assert ".conf:2: " in errors
    assert "hush-hush" not in errors


def test_an_entry_overrides_the_environment_and_set_overrides_it(company, kafka):
    db = company.database()
    company.top = 'retention = { processed = "forever"; };'
    places = [
        company.service("own", db, 'retention = { processed = "1d"; };'),
        company.service("other", db, table="b"),
    ]
    company.outbox.env["OUTBOX_DATABASE_URL"] = NOWHERE
    company.outbox.run("migrate")
    for place in places:
        place.write(kafka.topic(), 3)
    company.outbox.drain()

    def purged(**options):
        return {
            name: report["purged"]
            for name, report in company.reports("purge", "--dry-run", **options).items()
        }

    assert purged() == {"own": 0, "other": 0}
    assert purged(env={"OUTBOX_RETENTION_PROCESSED": "0s"}) == {"own": 0, "other": 3}
    assert purged(settings={"retention.processed": "0s"}) == {"own": 3, "other": 3}


def test_a_warning_about_the_top_level_is_given_once_however_many_entries_inherit_it(cli):
    entries = ", ".join(entry(name, NOWHERE, table=name) for name in "abc")
    config = f'routes = ( {{ event_type = "*"; }}, {{ event_type = "x"; }} ); outboxes = ( {entries} );'
    log = cli.run("migrate", "--print", config=config, env={"OUTBOX_TYPO": "1"}).stderr
    assert (log.count("never taken"), log.count("OUTBOX_TYPO")) == (1, 1)


def test_only_the_chosen_outboxes_need_their_variables(company):
    company.service("shop")
    company.entries["billing"] = entry("billing", "${OUTBOX_BILLING_URL}")
    company.save()

    assert "OUTBOX_BILLING_URL, which is not set" in company.outbox.run("status", expect=2).stderr
    company.outbox.run("--outbox", "shop", "migrate")
    assert not company.outbox.run("status", "--outbox", "s*", env={"OUTBOX_BILLING_URL": NOWHERE}).stderr
    assert 'no outbox matches "shpo"' in company.outbox.run("status", "--outbox", "shpo", expect=2).stderr


def test_a_lone_outbox_is_called_default_and_keeps_its_form(new_outbox, db):
    outbox = new_outbox(db)
    assert not {"outbox", "outboxes"} & outbox.json("status", "--outbox", "default").keys()
    outbox.run("pause", "--outbox", "*")
    outbox.run("status", "--outbox", "other", expect=2)


def test_schemas_at_the_top_level_make_outboxes_and_copy_from_their_own_sources(new_outbox, db, kafka):
    topic, outbox = kafka.topic(), new_outbox(db, kafka, migrate=False)
    for schema in ("t_a", '"t_B.c"', "other"):
        db.sql(
            f"""CREATE SCHEMA {schema};
                CREATE TABLE {schema}.outbox (
                    id uuid, aggregatetype text, aggregateid text, type text, payload jsonb)"""
        )
    outbox.settings |= {"database.schemas": "t_*", "database.copy_from": "outbox"}
    assert "there is no outbox" in outbox.run("status", expect=1).stderr
    assert "there is no outbox" in outbox.drain(expect=1).stderr
    outbox.run("check", settings={"database.schemas": "typo_*"}, expect=1)
    outbox.run("migrate")
    db.sql("""INSERT INTO "t_B.c".outbox VALUES (gen_random_uuid(), 'order', '1', 'made', '{}')""")

    reports = outbox.json("status")["outboxes"]
    assert {report["outbox"]: report["backlog"] for report in reports} == {
        "default/t_B.c": 1,
        "default/t_a": 0,
    }
    outbox.drain(config=f'routes = ( {{ event_type = "*"; topic = "{topic}"; }} );')
    assert len(kafka.read(topic)) == 1


def test_a_schema_belongs_to_the_first_entry_that_matches_it(company):
    db = company.database()
    company.entries["vip"] = entry("vip", db.url, schemas="tenant_01")
    company.tenants(2, db)
    company.outbox.run("migrate")

    assert list(company.reports("status")) == ["tenants/tenant_00", "vip/tenant_01"]
    assert list(company.reports("status", "--outbox", "tenants")) == ["tenants/tenant_00"]
    assert list(company.reports("status", "--outbox", "*_01")) == ["vip/tenant_01"]


def test_migrate_and_check_go_on_past_failures_and_list_them_at_the_end(company):
    company.entries["away"] = entry("away", NOWHERE, schemas="*")
    first, broken, last = company.tenants(3)
    broken.db.sql(f"CREATE VIEW {broken.table} AS SELECT 1")

    lines = company.outbox.run("migrate", expect=1).stderr.splitlines()

    assert lines[-1] == f"outbox: 2 of 4 outboxes failed: away, {broken.name}"
    assert any(line.startswith(f"outbox: {broken.name}: ") and "not a plain table" in line for line in lines)
    assert first.count() == last.count() == 0
    reports = company.reports("check", expect=1)
    assert {name: report.get("ok") for name, report in reports.items()} == {
        "away": None,
        first.name: True,
        broken.name: False,
        last.name: True,
    }
    assert "hush-hush" not in json.dumps(reports) + "".join(lines)


def test_the_printed_script_migrates_all_outboxes_of_one_database(company):
    company.service("shop")
    tenants = company.tenants(2)
    assert (
        "--print gives a script for one database" in company.outbox.run("migrate", "--print", expect=2).stderr
    )

    with tenants[0].db.connect() as conn:
        conn.execute(company.outbox.run("migrate", "--print", "--outbox", "tenants").stdout)

    company.outbox.run("check", "--outbox", "tenants")


@pytest.mark.parametrize(
    "command", ["retry --all", "cancel --all", "replay --all", "pause", "resume", "reconcile"]
)
def test_a_change_asks_which_outbox(cli, command):
    config = f'outboxes = ( {entry("a", NOWHERE)} ); kafka = {{ brokers = "127.0.0.1:{free_port()}"; }};'
    assert "needs --outbox" in cli.run(*command.split(), config=config, expect=2).stderr


def test_commands_look_at_all_and_change_only_what_is_chosen(company, kafka):
    outbox, topic, shop = company.outbox, kafka.topic(), company.service("shop")
    one, two = company.tenants(2)
    outbox.run("migrate")
    for place in (shop, one, two):
        place.write(topic, 2)
    event = two.db.insert(topic, "sought", table=two.table)

    assert company.reports("cancel", "--all", "--outbox", "*_00")[one.name]["changed"] == 2
    outbox.run("pause", "--outbox", "shop")

    assert {name: each["backlog"] for name, each in company.reports("status").items()} == {
        "shop": 2,
        one.name: 0,
        two.name: 3,
    }
    table = [line.split()[:2] for line in outbox.run("status").stdout.splitlines()[:4]]
    assert table == [["OUTBOX", "BACKLOG"], ["shop", "2"], [one.name, "0"], [two.name, "3"]]
    assert "Paused, until" in outbox.run("status", "--outbox", "shop").stdout
    for command in (("list", "--key", "sought"), ("trace", event)):
        headings = [line for line in outbox.run(*command).stdout.splitlines() if line.startswith("==")]
        assert headings == [f"== {two.name}"]
    assert outbox.run("list", "--key", "nobody").stderr == "Nothing matches.\n"
    outbox.run("trace", event, "--outbox", "shop", expect=1)
    outbox.run("trace", "00000000-0000-0000-0000-000000000000", expect=1)
    assert outbox.run("list", "--status", "lost", expect=2).stderr.count("outbox: ") == 1
    assert "is for one outbox, and there are 3" in outbox.run("init", expect=2).stderr


def test_status_tells_of_the_others_while_one_is_locked(company):
    locked, free = company.tenants(2)
    company.outbox.run("migrate")
    with locked.db.connect() as blocker:
        blocker.execute(f"LOCK TABLE {locked.table}")

        reports = company.reports("status", expect=1)
        watch = company.outbox.start(args=("status", "--watch", "--json"))
        wait_until(lambda: watch.stdout.count("\n") >= 2, "two looks")

    assert "lock" in reports[locked.name]["failure"]["error"]
    assert reports[free.name]["backlog"] == 0
    wait_until(lambda: "failure" not in watch.stdout.splitlines()[-1], "the lock to be seen gone")
    watch.kill()


def test_tune_measures_beside_the_one_outbox_that_is_left(company):
    company.service("shop")
    (tenant,) = company.tenants(1)
    company.outbox.run("migrate")

    reports = company.reports(
        "tune", "--outbox", "tenants", "--events", 30, "--workers", 1, "--batch-size", 100
    )

    assert list(reports) == [tenant.name]
    assert reports[tenant.name]["best"]["events_per_second"] > 0
