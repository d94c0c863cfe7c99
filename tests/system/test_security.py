"""TLS and logins to both servers, the least rights, and secrets that stay secret."""

import re
import subprocess
from urllib.parse import quote

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from support import KafkaCluster, Postgres, stays, unique, wait_until
from support.certificates import Authority
from support.paths import ROOT
from support.traps import Gate, delivery_settings, wait_transactions_ended

SECRET = "Sesame42"
PASSWORD = f"right-{SECRET}"
WRONG = f"wrong-{SECRET}"
DOCS = (ROOT / "docs/security.md").read_text()
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL"}
REPORTS = ("check", "status", "status --json", "list", "reconcile")


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"), "authority")


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"), "stranger")


@pytest.fixture(scope="module")
def tls_postgres(authority):
    hba = """host all postgres 127.0.0.1/32 trust
             hostssl all certified 127.0.0.1/32 cert
             hostssl all all 127.0.0.1/32 scram-sha-256\n"""
    identity = authority.issue("postgres")
    with Postgres(hba=hba) as server:
        server.install_file("server.crt", identity.certificate.read_bytes())
        server.install_file("server.key", identity.key.read_bytes())
        server.install_file("ca.crt", authority.certificate.read_bytes())
        server.configure({"ssl": "on", "ssl_ca_file": "ca.crt"})
        server.restart()
        with server.create_database() as db:
            db.sql(
                f"CREATE ROLE relay LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE certified LOGIN IN ROLE relay"
            )
            db.sql("CREATE ROLE shop")
        yield server


@pytest.fixture(scope="module")
def guarded_kafka(authority):
    """The tests' own client is anonymous and may do anything; `relay` may do what the docs say."""
    identity = authority.issue("kafka")
    keystore = identity.key.with_suffix(".pem")
    keystore.write_text(identity.key.read_text() + identity.certificate.read_text())
    modules = "org.apache.kafka.common.security"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": authority.certificate,
        "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_relay="{PASSWORD}";'
        ),
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    scram = ["--add-scram", f"SCRAM-SHA-512=[name=relay,password={PASSWORD}]"]
    with KafkaCluster(properties=properties, listeners=LISTENERS, format_args=scram) as cluster:
        yield cluster


def allow(kafka, resource, name, operations, pattern="LITERAL"):
    kind, who = ResourceType[resource], ("User:relay", "*")
    bindings = [
        AclBinding(
            kind, name, ResourcePatternType[pattern], *who, AclOperation[operation], AclPermissionType.ALLOW
        )
        for operation in operations
    ]
    for creation in kafka.admin.create_acls(bindings).values():
        creation.result(60)


def allow_as_documented(kafka, purpose, topic):
    rows = re.findall(rf"^\| {purpose} \| ([\w ]+) \| (.+) \| ([\w, ]+) \|$", DOCS, re.MULTILINE)
    assert rows
    for resource, name, operations in rows:
        literal = re.search("`(.+)`", name)
        allow(
            kafka,
            resource.upper().replace(" ", "_"),
            literal[1] if literal else topic,
            operations.upper().split(", "),
            "PREFIXED" if name.startswith("prefix") else "LITERAL",
        )


def grant_as_documented(db, role):
    [grants] = [block for block in re.findall(r"```sql\n(.*?)```", DOCS, re.DOTALL) if f"TO {role};" in block]
    db.sql(grants)


def properties(**values):
    return {f"OUTBOX_KAFKA_PROPERTY_{name.upper()}": str(value) for name, value in values.items()}


@pytest.fixture
def db(tls_postgres, cleanup):
    database = tls_postgres.create_database()
    cleanup.callback(tls_postgres.drop_database, database)
    return database


@pytest.fixture
def kafka(guarded_kafka):
    guarded_kafka.topics.clear()
    yield guarded_kafka
    anything = AclOperation.ANY, AclPermissionType.ANY
    acls = AclBindingFilter(ResourceType.ANY, None, ResourcePatternType.ANY, None, None, *anything)
    guarded_kafka.admin.delete_acls([acls])[acls].result(60)
    wait_until(lambda: not guarded_kafka.admin.describe_acls(acls).result(60), "the ACLs to go")


@pytest.fixture
def topic(kafka):
    name = kafka.topic()
    allow_as_documented(kafka, "Publishing", name)
    return name


@pytest.fixture
def url(db, authority):
    def build(user="relay", password=PASSWORD, host="127.0.0.1", **options):
        options = {"sslmode": "verify-full", "sslrootcert": authority.certificate} | options
        query = "&".join(f"{name}={quote(str(value))}" for name, value in options.items())
        return f"postgresql://{user}:{password}@{host}:{db.server.port}/{db.name}?{query}"

    return build


@pytest.fixture
def relay(outbox, db, kafka, url, authority):
    """Logs in to both servers with a password over TLS, has the least rights, and logs all it can."""
    grant_as_documented(db, "relay")
    outbox.settings["log.level"] = "debug"
    outbox.env |= {"OUTBOX_DATABASE_URL": url(), "OUTBOX_KAFKA_BROKERS": kafka.address("LOGIN")}
    outbox.env |= properties(security_protocol="sasl_ssl", ssl_ca_location=authority.certificate)
    outbox.env |= properties(sasl_mechanism="PLAIN", sasl_username="relay", sasl_password=PASSWORD)
    yield outbox
    for instance in outbox.instances:
        assert SECRET not in instance.log + instance.stdout


def output_of(outbox, command, **options):
    result = outbox.run(*command.split(), **options)
    assert SECRET not in result.stdout + result.stderr
    return result.stdout + result.stderr


def assert_publishes(relay, topic):
    relay.db.insert_many(100, topic)
    output_of(relay, "run --drain")
    assert len(relay.verify(duplicates=False).messages) == 100
    output_of(relay, "check")


def assert_refused(relay, topic, cause):
    """Both `check` and the log name the cause, and the event waits without losing an attempt."""
    event = relay.db.insert(topic)
    instance = relay.start({"log.level": "info"})
    assert re.search(cause, output_of(relay, "check", expect=1))
    instance.wait_log(cause)
    assert SECRET not in str(relay.db.sql("SELECT * FROM outbox_messages_instances"))
    row = relay.db.row(event)
    assert (row["status"], row["retry_count"]) == (0, 0)
    instance.kill()


def use_tls(relay, listener, identity=None):
    relay.env = {name: value for name, value in relay.env.items() if "SASL" not in name}
    relay.env |= {"OUTBOX_KAFKA_BROKERS": relay.kafka.address(listener)} | properties(security_protocol="ssl")
    if identity:
        relay.env |= properties(ssl_certificate_location=identity.certificate, ssl_key_location=identity.key)
        relay.env |= properties(ssl_key_password=PASSWORD)


def test_passwords_over_tls_and_the_least_rights_suffice(relay, db, topic):
    grant_as_documented(db, "shop")
    assert_publishes(relay, topic)
    with db.connect(autocommit=True) as shop:
        shop.execute("SET ROLE shop")
        shop.execute("INSERT INTO outbox_messages (event_type) VALUES ('illegal!')")
        shop.execute(
            "INSERT INTO outbox_messages (event_type, deliver_at) VALUES (%s, now() + '1 s')", [topic]
        )
    instance = relay.start({"retention.processed": "1s", "retention.interval": "1s", "retry.backoff": "10ms"})
    wait_until(
        lambda: db.sql("SELECT status FROM outbox_messages") == [(2,)], "a failure, a delay and a purge"
    )
    instance.stop()
    assert "permission denied" not in instance.log


def test_the_documented_rights_of_an_operator_suffice(relay, db, kafka, topic):
    assert_publishes(relay, topic)
    allow_as_documented(kafka, "`trace`, `reconcile`", topic)
    event = db.value("SELECT id FROM outbox_messages LIMIT 1")
    changes = (
        "pause",
        "resume",
        f"trace {event}",
        f"replay {event}",
        f"cancel {event}",
        "retry --all",
        "purge",
    )
    for command in REPORTS + changes:
        output_of(relay, command)
    assert db.row(event)["status"] == 3


def test_exactly_once_needs_only_its_documented_acls_and_check_misses_them(relay, db, kafka, topic):
    relay.settings |= delivery_settings(kafka, "exactly-once") | {"publisher.lease": "2s"}
    assert re.search("(?i)authoriz", output_of(relay, "check", expect=1))
    allow_as_documented(kafka, "Exactly once", topic)
    db.insert_many(100, topic)
    gate = Gate(db, "mark")
    first = relay.start()
    gate.wait()
    first.kill()
    gate.terminate()
    gate.open()
    relay.start()
    db.wait_processed()
    wait_transactions_ended(kafka, topic)
    relay.verify(duplicates=False)
    output_of(relay, "check")


def test_a_missing_grant_is_named(relay, db, topic):
    db.sql("REVOKE UPDATE ON outbox_messages FROM relay")
    assert_refused(relay, topic, "UPDATE|permission denied")


def test_a_forbidden_topic_waits_alone_and_goes_in_order_once_allowed(relay, db, kafka, topic):
    forbidden = kafka.topic(unique("forbidden"))
    db.insert_many(300, forbidden, keys=10)
    db.insert_many(300, topic, keys=10)
    relay.start({"log.level": "info"}).wait_log(f"(?i){forbidden}.*authoriz")
    db.wait_processed(300)
    wait_until(
        lambda: re.search(f"(?is){forbidden}.*authoriz", output_of(relay, "status")), "the cause in status"
    )
    stays(lambda: db.count("status = 0 AND retry_count = 0") == 300, "the forbidden events wait")
    allow_as_documented(kafka, "Publishing", forbidden)
    db.wait_processed()
    relay.verify(duplicates=False)


@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_a_topic_that_may_be_seen_but_not_written_costs_no_attempt(relay, db, kafka, topic, delivery):
    relay.settings |= delivery_settings(kafka, delivery)
    allow_as_documented(kafka, "Exactly once", topic)
    read_only = kafka.topic()
    allow(kafka, "TOPIC", read_only, ["DESCRIBE"])
    for _ in range(3):
        db.insert_many(100, read_only, keys=10)
        db.insert_many(100, topic, keys=10)
    relay.start({"log.level": "info"}).wait_log(f"(?i){read_only}.*authoriz")
    db.wait_processed(300)
    allow_as_documented(kafka, "Publishing", read_only)
    db.wait_processed()
    assert db.count("status <> 1 OR retry_count > 0") == 0
    relay.verify(duplicates=False)


def test_tls_without_a_login_to_kafka(relay, topic):
    use_tls(relay, "TLS")
    assert_publishes(relay, topic)


def test_client_certificates_log_in_to_both_servers(relay, url, authority, topic):
    use_tls(relay, "MUTUAL", authority.issue("relay", password=PASSWORD))
    identity = authority.issue("certified", password=PASSWORD)
    relay.env["OUTBOX_DATABASE_URL"] = url(
        "certified", "", sslcert=identity.certificate, sslkey=identity.key, sslpassword=PASSWORD
    )
    assert_publishes(relay, topic)


def test_scram_logs_in_to_kafka_or_the_library_is_named_as_too_old(relay, topic):
    relay.env |= properties(sasl_mechanism="SCRAM-SHA-512")
    version = subprocess.check_output(["pkg-config", "--modversion", "rdkafka"], text=True)
    if tuple(map(int, version.split("."))) < (2, 6, 1):
        assert_refused(relay, topic, r"cannot log in to Kafka 4 with SCRAM.*2\.6\.1")
    else:
        assert_publishes(relay, topic)
        relay.env |= properties(sasl_password=WRONG)
        assert_refused(relay, topic, "invalid credentials")


def test_the_library_is_not_blamed_for_scram_while_no_login_was_refused(relay, kafka, topic):
    relay.env |= properties(sasl_mechanism="SCRAM-SHA-256")  # which this broker does not offer
    assert_refused(relay, topic, "Unsupported SASL mechanism")
    assert "Kafka 4" not in output_of(relay, "check", expect=1) + relay.instances[0].log

    relay.db.sql("DELETE FROM outbox_messages")
    relay.env |= properties(security_protocol="ssl") | {"OUTBOX_KAFKA_BROKERS": kafka.address("TLS")}
    assert "Kafka 4" not in output_of(relay, "check") + output_of(relay, "run --drain")


def test_a_wrong_kafka_password_is_named(relay, topic):
    relay.env |= properties(sasl_password=WRONG, debug="security,conf")
    assert_refused(relay, topic, "Invalid username or password")


def test_a_broker_certificate_from_another_authority_is_named(relay, topic, stranger):
    relay.env |= properties(ssl_ca_location=stranger.certificate)
    assert_refused(relay, topic, "certificate verify failed")


def test_a_client_certificate_that_kafka_does_not_trust_is_named(relay, topic, stranger):
    use_tls(relay, "MUTUAL", stranger.issue("relay", password=PASSWORD))
    assert_refused(relay, topic, "(?i)(bad|unknown) certificate|certificate (unknown|required)|unknown ca")


def test_a_wrong_key_password_is_named(relay, authority):
    use_tls(relay, "MUTUAL", authority.issue("relay", password=WRONG))
    assert "ssl.key.location" in output_of(relay, "run --drain", expect=2)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("password", "password authentication failed"),
        ("authority", "certificate verify failed"),
        ("host", "does not match host name"),
        ("no TLS", "no encryption"),
    ],
)
def test_a_refused_connection_to_postgres_is_named(relay, url, topic, stranger, wrong, cause):
    options = {
        "password": {"password": WRONG},
        "authority": {"sslrootcert": stranger.certificate},
        "host": {"host": "localhost", "hostaddr": "127.0.0.1"},
        "no TLS": {"sslmode": "disable"},
    }
    relay.env["OUTBOX_DATABASE_URL"] = url(**options[wrong])
    assert_refused(relay, topic, cause)


@pytest.mark.parametrize(
    "mistyped",
    [
        "postgresql://relay:{secret}%zz@127.0.0.1:{port}/shop",
        "postgresql://relay:{secret}@[127.0.0.1:{port}/shop",
        "postgresql://relay:{secret}/x@127.0.0.1:{port}/shop?hostaddr=127.0.0.1",
        "postgresql://relay:x@{secret}@127.0.0.1:{port}/shop?hostaddr=127.0.0.1",
        "postgres:/relay:{secret}@127.0.0.1:{port}/shop",
        "host=127.0.0.1 port={port} password=two {secret}",
        "Host=127.0.0.1;Port={port};Password={secret}",
    ],
)
def test_a_mistyped_database_url_does_not_show_its_password(cli, tls_postgres, mistyped):
    cli.env = {"PGHOST": "127.0.0.1", "PGPORT": str(tls_postgres.port)}
    cli.env["OUTBOX_DATABASE_URL"] = mistyped.format(secret=SECRET, port=tls_postgres.port)
    for command in ("status", "migrate", "init"):
        assert output_of(cli, command, expect=None)
