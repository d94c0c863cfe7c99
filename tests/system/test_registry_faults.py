"""A schema registry that is away, slow or closed to us, on a stand-in; and its settings."""

import ssl
from base64 import b64encode

import pytest

from support import free_port, wait_until
from support.certificates import Authority
from support.receiver import Answer, Receiver, http_route, routes
from support.registry import StandIn, record, schema_id_of, schema_route
from support.secrets import Volume
from support.traps import Gate

NUMBERED = record("Numbered", n="long", pad=("string", ""))
SECRET = "hush-hush"


@pytest.fixture
def registry(outbox, cleanup):
    registry = cleanup.enter_context(StandIn())
    outbox.settings["registry.url"] = registry.url
    return registry


def demand(registry, authorization):
    """A careless registry, which repeats what it was sent."""

    def refuse(request):
        given = request.headers.get("authorization", "")
        return None if given == authorization else Answer(401, f'{{"message": "{given} {SECRET}"}}'.encode())

    registry.fault = refuse


def basic(password):
    return "Basic " + b64encode(f"relay:{password}".encode()).decode()


def wait_cause(outbox, config, cause):
    wait_until(
        lambda: cause in outbox.run("status", config=config, expect=None).stdout, f"{cause!r} in the status"
    )


FAULTS = {
    "silent": (None, "the schema registry does not answer: Timeout"),
    "401": (Answer(401), "refuses the login"),
    "403": (Answer(403), "forbids reading the subject"),
    "503": (Answer(503), "fails with status 503"),
    "redirect": (Answer(302, headers={"Location": "/elsewhere"}), "is not a schema registry's (status 302)"),
    "page": (Answer(200, b"<html>"), "is not a schema registry's (status 200)"),
    "no subject": (Answer(404, b'{"error_code": 40401}'), "does not have the subject"),
    "other type": (Answer(200, b'{"id": 1, "schema": "{}", "schemaType": "JSON"}'), "the route needs AVRO"),
    "bad schema": (Answer(200, b'{"id": 1, "schema": "\\"a.B\\""}'), 'the type "a.B" is neither defined'),
}


@pytest.mark.concurrent
@pytest.mark.parametrize("fault", FAULTS)
def test_events_wait_at_no_cost_with_the_cause_and_others_go_on(outbox, db, kafka, registry, fault):
    topic, plain = kafka.topic(), kafka.topic()
    config = routes(schema_route(topic))
    answer, cause = FAULTS[fault]
    registry.register(f"{topic}-value", NUMBERED)
    registry.fault = (lambda _: answer) if answer else registry.hold
    db.insert_many(50, topic, keys=5)
    db.insert_many(50, plain, keys=5)
    instance = outbox.start({"retry.max_attempts": 1, "retry.max_backoff": "500ms"}, config=config)

    db.wait_processed(50)
    wait_cause(outbox, config, cause)
    assert cause.removesuffix(" the subject") in outbox.run("check", config=config, expect=1).stdout
    instance.wait_log("schema registry")
    assert db.count("status = 0 AND retry_count = 0") == 50

    registry.fault = lambda _: None
    db.wait_processed(100)
    outbox.verify(duplicates=False)
    assert all(request.path != "/elsewhere" for request in registry.requests)


@pytest.mark.kinds
def test_a_drain_fails_while_the_registry_is_away_and_a_tombstone_needs_none(outbox, db, kafka):
    topic = kafka.topic()
    db.insert(topic, "gone", None)
    db.insert(topic, "key")
    settings = {
        "registry.url": f"http://relay:{SECRET}@127.0.0.1:{free_port()}/{SECRET}",
        "log.level": "debug",
    }

    log = outbox.drain(settings, config=routes(schema_route(topic)), expect=1).stderr

    assert "the schema registry does not answer" in log
    assert "check registry.url" in log
    assert SECRET not in log
    assert db.count("status = 0 AND retry_count = 0") == 1
    assert [message.value for message in kafka.read(topic)] == [None]


@pytest.mark.concurrent
def test_a_known_schema_outlasts_an_outage_but_not_its_deletion(outbox, db, kafka, registry):
    topic = kafka.topic()
    config = routes(schema_route(topic, subject="a/b {topic}"))
    registry.register(f"a/b {topic}", NUMBERED)
    instance = outbox.start(config=config)
    instance.wait_log("is schema 1")  # before any event needs it
    db.insert_many(500, topic)
    db.wait_processed()
    assert len(registry.requests) < 50

    registry.fault = lambda _: Answer(500)
    instance.wait_log("newer versions.*status 500")
    db.insert_many(500, topic)
    db.wait_processed()

    registry.fault = lambda _: Answer(404, b'{"error_code": 40401}')
    asked = len(registry.requests)
    registry.wait_for(asked + 2)
    db.insert(topic)
    wait_cause(outbox, config, "does not have the subject")


@pytest.mark.kinds
def test_the_repeat_after_a_crash_has_the_first_schema(outbox, db, kafka, registry):
    topic = kafka.topic(partitions=1)
    config = routes(schema_route(topic))
    first = registry.register(f"{topic}-value", NUMBERED)
    gate = Gate(db, "mark")
    event = db.insert(topic, "key")
    instance = outbox.start({"publisher.lease": "2s"}, config=config)
    gate.wait()
    instance.kill()
    gate.terminate()
    gate.open()

    second = registry.register(f"{topic}-value", NUMBERED | {"doc": "newer"})
    later = db.insert(topic, "key")
    outbox.start(config=config)
    db.wait_processed()

    sent = [(message.id, schema_id_of(message.value)) for message in outbox.verify().messages]
    assert set(sent[:-1]) == {(event, first)}
    assert sent[-2:] == [(event, first), (later, second)]
    assert len(sent) > 2


def test_a_lone_instance_that_deletes_its_events_stores_their_schema_too(outbox, db, kafka, registry):
    topic = kafka.topic(partitions=1)
    config = routes(schema_route(topic))
    first = registry.register(f"{topic}-value", NUMBERED)
    outbox.settings |= {"publisher.distributed": False, "retention.processed": "0s", "publisher.lease": "2s"}
    gate = Gate(db, "mark")
    db.insert(topic, "key")
    instance = outbox.start(config=config)
    gate.wait()
    instance.kill()
    gate.terminate()
    gate.open()

    registry.register(f"{topic}-value", NUMBERED | {"doc": "newer"})
    outbox.start(config=config)

    assert {schema_id_of(message.value) for message in kafka.wait_for(topic, 2)} == {first}


@pytest.mark.concurrent
def test_a_new_password_is_taken_from_its_file_and_a_wrong_one_refused(outbox, db, kafka, registry, tmp_path):
    first, second = kafka.topic(), kafka.topic()
    registry.register(f"{first}-value", NUMBERED)
    registry.register(f"{second}-value", NUMBERED)
    volume = Volume(tmp_path, {"password": f"{SECRET}:1\n"})
    config = f'registry = {{ user = "relay"; password = "${{file:{volume.path}/password}}"; }};'
    demand(registry, basic(f"{SECRET}:1"))
    instance = outbox.start({"kafka.default_format": "avro", "log.level": "debug"}, config=config)
    db.insert(first)
    db.wait_processed()

    volume.replace({"password": f"{SECRET}:2\n"})
    instance.wait_log("refused.*refuses the login")
    demand(registry, basic(f"{SECRET}:2"))
    db.insert(second)

    db.wait_processed()
    assert SECRET not in instance.log
    assert basic(f"{SECRET}:2").split()[1] not in instance.log


def test_a_bearer_token_a_private_authority_and_a_client_certificate(outbox, db, kafka, cleanup, tmp_path):
    authority = Authority(tmp_path, "private")
    server, client = authority.issue("server"), authority.issue("client", password=SECRET)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.certificate)
    tls.load_cert_chain(server.certificate, server.key)
    tls.verify_mode = ssl.CERT_REQUIRED
    registry = cleanup.enter_context(StandIn(tls=tls))
    topic = kafka.topic()
    config = routes(schema_route(topic))
    number = registry.register(f"{topic}-value", NUMBERED)
    demand(registry, f"Bearer {SECRET}")
    steps = [
        ({"url": registry.url + "/"}, "set registry.ca_file"),
        ({"ca_file": authority.certificate}, "registry.certificate_file"),
        ({"certificate_file": client.certificate, "key_file": client.key}, "key_password"),
        ({"key_password": SECRET, "bearer": f"{SECRET}-old"}, "refuses the login"),
    ]

    for settings, advice in steps:
        outbox.settings |= {f"registry.{name}": value for name, value in settings.items()}
        result = outbox.run("check", config=config, expect=1)
        assert advice in result.stdout
        assert SECRET not in result.stdout + result.stderr
    outbox.settings["registry.bearer"] = SECRET
    outbox.run("check", config=config)

    instance = outbox.start(config=config)
    db.insert(topic)
    assert schema_id_of(kafka.wait_for(topic, 1)[0].value) == number
    authority.issue("client", password=SECRET)
    instance.wait_log("reloaded the configuration")


def test_outboxes_share_the_registry_whatever_their_tables(company, kafka, cleanup):
    registry = cleanup.enter_context(StandIn())
    topic = kafka.topic()
    number = registry.register(f"{topic}-value", NUMBERED)
    company.top = f'registry = {{ url = "{registry.url}"; }}; {routes(schema_route(topic))}'
    tenants = company.tenants(2)
    columns = 'columns = { id = "id"; event_type = "kind"; payload = "body"; processed_at = "sent"; };'
    mapped = company.service("mapped", more=columns, table="events")
    mapped.db.sql("CREATE TABLE events (id serial PRIMARY KEY, kind text, body text, sent timestamptz)")
    company.outbox.run("migrate")
    mapped.db.sql("INSERT INTO events (kind, body) VALUES (%s, %s)", [topic, '{"n": 1}'])
    for tenant in tenants:
        tenant.write(topic, 1)

    company.outbox.drain()

    frame = b"\0" + number.to_bytes(4)
    assert sorted(message.value for message in kafka.read(topic)) == [
        frame + bytes([n, 0]) for n in (2, 2, 4)
    ]


def test_check_tests_the_subjects_of_routes_and_of_pending_events(outbox, db, kafka, registry):
    pending, named = kafka.topic(), kafka.topic()
    registry.register(f"{named}-value", "message A {}", "PROTOBUF")
    registry.register("shared", NUMBERED)
    db.insert(pending)
    config = routes(
        schema_route(named, "protobuf", message="B"),
        schema_route("t.{header.tenant}", event_type="tenant", subject="shared", schema_version=2),
    )

    report = outbox.run("check", config=config, settings={"kafka.default_format": "avro"}, expect=1).stdout

    assert 'it has no message "B"' in report
    assert 'does not have version 2 of the subject "shared"' in report
    assert f'does not have the subject "{pending}-value"' in report


def test_an_instance_stops_cleanly_during_a_request(outbox, db, kafka, registry):
    registry.fault = registry.hold
    instance = outbox.start({"kafka.default_format": "avro"})
    db.insert(kafka.topic())
    registry.wait_for(1)

    instance.stop()

    assert db.count("status = 0 AND retry_count = 0") == 1


def test_a_url_gets_plain_events_where_the_default_format_has_a_schema(outbox, db, registry, cleanup):
    receiver = cleanup.enter_context(Receiver())
    db.insert("hook", payload={"n": 1})

    outbox.drain({"kafka.default_format": "avro"}, config=routes(http_route(receiver.url)))

    assert [request.json() for request in receiver.requests] == [{"n": 1}]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (routes(schema_route("a")), "registry.url is not set"),
        (
            routes(http_route("http://127.0.0.1:1/", format="avro")),
            "a format with a schema is only for Kafka",
        ),
        (routes(schema_route("a", "plain", subject="s")), "only for a format with a schema"),
        (routes(schema_route("a", "plain", schema_version=1)), "only for a format with a schema"),
        (routes(schema_route("a", message="M")), "only for the format protobuf"),
        (routes(schema_route("a", subject="{event_type}")), "may hold {topic}"),
        (routes(schema_route("a", schema_version=0)), "routes.schema_version"),
        (f'registry = {{ url = "http://127.0.0.1:1/?{SECRET}"; }};', "without a query"),
        (f'registry = {{ password = "{SECRET}"; }};', "without a user"),
        (f'registry = {{ user = "u"; bearer = "{SECRET}"; }};', "both a user and a bearer token"),
        (f'registry = {{ bearer = "{SECRET}\\nX: y"; }};', "one word"),
        ('registry = { key_file = "k"; };', "without a certificate"),
    ],
    ids=range(12),
)
def test_settings_that_cannot_work_are_refused(cli, config, message):
    settings = {"database.url": "postgresql://127.0.0.1:1/none", "kafka.brokers": "127.0.0.1:1"}

    result = cli.run("run", settings=settings, config=config, expect=2)

    assert message in result.stderr
    assert SECRET not in result.stderr
