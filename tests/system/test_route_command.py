"""outbox route explains a decision, and the configuration and `check` know what routes imply."""

import pytest

from support.receiver import routes

SHOP = """routes = (
  { event_type = "order.*"; topic = "audit"; continue = true; format = "cloudevents"; },
  { event_type = "order.*"; match_headers = [ "region=eu-*" ]; topic = "orders.{header.tenant}";
    dead_letter_topic = "dead.{header.tenant}"; },
  { event_type = "debug.*"; drop = true; },
  { event_type = "order.paid"; name = "erp"; bearer = "hunter2";
    url = "https://me:hunter2@hunter2.example/hunter2?key=hunter2"; } );
"""
EU = ("--header", "region=eu-west")


def members(items, *names):
    return [tuple(item[name] for name in names) for item in items]


def test_it_says_what_each_route_made_of_the_event(cli):
    report = cli.json("route", "order.paid", *EU, "--header=tenant=acme", config=SHOP)
    assert members(report["routes"], "route", "outcome") == [
        (1, "taken"),
        (2, "taken"),
        (3, "other-type"),
        (4, "not-reached"),
    ]
    assert report["routes"][2]["origin"].endswith(".conf:5")
    assert members(report["destinations"], "route", "kind", "destination", "format", "dead_letter_topic") == [
        (1, "kafka", "audit", "cloudevents", None),
        (2, "kafka", "orders.acme", "plain", "dead.acme"),
    ]
    dropped = cli.json("route", "debug.sql", config=SHOP)["destinations"]
    assert members(dropped, "kind", "format") == [("drop", None)]


def test_an_http_route_is_shown_by_its_name_alone(cli):
    text = cli.run("route", "order.paid", "--header", "region=us", config=SHOP)
    report = cli.run("route", "order.paid", "--json", config=SHOP)
    assert "no header matches region=eu-*" in text.stdout
    assert members(report.json()["destinations"], "kind", "destination")[1] == ("http", "erp")
    assert "hunter2" not in text.stdout + text.stderr + report.stdout + report.stderr
    unset = routes('{ event_type = "*"; name = "erp"; url = "${NOT_SET}"; }')
    assert "http  erp" in cli.run("route", "any", config=unset).stdout


def test_the_defaults_take_the_rows_own_topic(cli):
    def destination(*args, **options):
        report = cli.json("route", "stock", *args, config=SHOP, **options)
        assert members(report["routes"], "route", "outcome")[-1] == (None, "taken")
        return report["destinations"][0]["destination"]

    assert destination() == "stock"
    assert destination("--topic", "own") == "own"
    assert destination("--topic", "own", settings={"columns.topic_prefix": "shop."}) == "shop.own"


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["order.paid", *EU], 'lacks the header "tenant"'),
        (["order.paid", *EU, "--header", "tenant=a/b"], "cannot be part of a topic"),
        (["Stock low\x1b[2J"], 'illegal topic name "Stock low\\u001b[2J"'),
        (["stock", "--topic", "erp"], "has the name of an HTTP route"),
    ],
)
def test_an_event_that_would_fail_says_why(cli, args, reason):
    assert reason in cli.run("route", *args, config=SHOP, expect=1).stdout
    report = cli.json("route", *args, config=SHOP, expect=1)
    assert not report["ok"]
    assert report["destinations"][-1]["error"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "needs EVENT_TYPE"),
        (["t", "--header", "region"], "--header region=eu-west"),
        (["t", "--header", "=x"], "needs a name"),
        (["t", "--header", "a=\udcff"], "not UTF-8"),
        (["\udcff"], "not UTF-8"),
    ],
)
def test_wrong_usage_is_refused(cli, args, message):
    assert message in cli.run("route", *args, expect=2).stderr


def test_several_outboxes_need_no_server_either(cli):
    config = """kafka = { default_topic = "{outbox}.{schema}"; };
        outboxes = ( { name = "tenants"; database = { url = "${NOT_SET}"; schemas = "t_*"; }; },
                     { name = "shop"; database = { table = "sales.events"; }; } );"""

    def topics(*args):
        reports = cli.json("route", "t", *args, config=config)["outboxes"]
        return [(report["outbox"], report["destinations"][0]["destination"]) for report in reports]

    assert topics() == [("shop", "shop.sales"), ("tenants/SCHEMA", "tenants.SCHEMA.SCHEMA")]
    assert topics("--outbox", "tenants/t_a") == [("tenants/t_a", "tenants.t_a.t_a")]
    assert "== shop\n" in cli.run("route", "t", config=config).stdout
    assert "no outbox" in cli.run("route", "t", "--outbox", "tenants/x", config=config, expect=2).stderr


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ('drop = true; topic = "t";', "routes.topic does not go with drop"),
        ('drop = true; name = "n"; url = "http://erp.example";', "routes.url does not go with drop"),
        ('drop = true; dead_letter_topic = "d";', "routes.dead_letter_topic does not go with drop"),
        ("drop = true; continue = true;", "both drop and continue"),
        ('topic = "t"; dead_letter_topic = "t";', "its own topic"),
        ('match_headers = [ "region" ];', "name=glob"),
        ('topic = "{tenant}";', "{header."),
    ],
)
def test_a_route_that_makes_no_sense_is_refused(cli, route, message):
    assert (
        message in cli.run("route", "a", config=routes(f'{{ event_type = "a"; {route} }}'), expect=2).stderr
    )


def findings(outbox, config, subject, result, **options):
    report = outbox.json("check", config=config, expect=None, **options)
    assert report["ok"] == all(found["result"] != "problem" for found in report["findings"])
    return [f["message"] for f in report["findings"] if (f["subject"], f["result"]) == (subject, result)]


def test_check_warns_of_routes_that_are_never_taken(outbox):
    config = """routes = (
      { event_type = "*"; continue = true; },
      { event_type = "*"; match_headers = [ "test=true" ]; drop = true; },
      { event_type = "order.*"; },
      { event_type = "order.paid"; topic = "never"; },
      { event_type = "bill"; match_headers = [ "region=eu", "region=us" ]; topic = "never"; } );"""
    hidden, impossible = findings(outbox, config, "configuration", "warning")
    assert ":5: the route is never taken" in hidden
    assert hidden.endswith(".conf:4")
    assert ':6: the route is never taken, as the header "region"' in impossible
    assert not findings(outbox, config, "topic", "problem")


def missing(outbox, config, prefix):
    """The topics that check demands, none of which exists. P stands for the prefix."""
    found = findings(outbox, config.replace("P", prefix), "topic", "problem")
    return sorted(message.replace(prefix, "P").removesuffix(" does not exist") for message in found)


def test_check_demands_the_topics_of_every_route_that_can_be_taken(outbox, db, kafka):
    config = """kafka = { default_topic = "P.rest"; };
      routes = ( { event_type = "debug.*"; drop = true; },
                 { event_type = "*"; topic = "P.{outbox}.{schema}"; continue = true; },
                 { event_type = "paid"; topic = "P.{event_type}"; dead_letter_topic = "P.dead"; },
                 { event_type = "x.*"; topic = "P.{event_type}"; dead_letter_topic = "P.{event_type}.d"; }
               );"""
    db.insert("debug.sql", topic="own")
    db.insert("x.1")
    assert missing(outbox, config, kafka.topic(create=False)) == [
        'for dead letters: topic "P.dead"',
        'for dead letters: topic "P.x.1.d"',
        'topic "P.default.public"',
        'topic "P.paid"',
        'topic "P.x.1"',
    ]


def test_check_does_not_guess_at_headers_and_says_so(outbox, db, kafka):
    config = """kafka = { default_topic = "P.{event_type}"; };
      routes = ( { event_type = "a"; match_headers = [ "test=true" ]; drop = true; },
                 { event_type = "b"; topic = "P.{header.tenant}"; } );"""
    db.insert("a", headers={"test": "true"})
    db.insert("b", headers={"tenant": "acme"})
    db.insert("c")
    assert missing(outbox, config, kafka.topic(create=False)) == ['topic "P.c"']
    assert "headers are not tested" in findings(outbox, config, "topic", "skipped")[0]


def test_check_needs_brokers_for_the_dead_letters_of_an_http_route(new_outbox, db):
    config = routes('{ event_type = "*"; name = "erp"; url = "http://erp.example"; }')
    outbox = new_outbox(db)
    assert not findings(outbox, config, "brokers", "problem")
    (found,) = findings(outbox, config, "brokers", "problem", settings={"retry.dead_letter_topic": "dead"})
    assert 'dead letters are bound for the topic "dead"' in found
