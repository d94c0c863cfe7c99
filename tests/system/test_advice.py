"""A refused configuration names its true cause, and offers only a remedy that works."""

import ctypes
import re
import subprocess

import pytest

SECRET = "Sesame42"
PLACE = "127.0.0.1:1/shop"


def refusal_of_url(cli, url):
    refusal = cli.run("migrate", "--print", env={"OUTBOX_DATABASE_URL": url}, expect=2).stderr
    assert SECRET not in refusal
    return refusal


def advised_url(refusal):
    return re.search(r'^hint: use "(.*?)"', refusal, re.MULTILINE)[1]


def test_the_url_that_is_advised_for_prismas_connects(db_outbox, db):
    url = db.url.replace("@", f":{SECRET}@")
    refusal = refusal_of_url(db_outbox, f"{url}?schema=shop&connection_limit=5")
    assert "libpq does not know: schema, connection_limit" in refusal
    assert 'database.table, as in "shop.outbox_messages"' in refusal

    db.sql("CREATE SCHEMA shop")
    env = {"OUTBOX_DATABASE_URL": advised_url(refusal).replace("PASSWORD", SECRET)}
    db_outbox.run("migrate", settings={"database.table": "shop.outbox_messages"}, env=env)
    assert db.count(table="shop.outbox_messages") == 0


@pytest.mark.parametrize(
    ("given", "advised"),
    [
        ("postgres://app:{s}@{p}?pool_timeout=9&pgbouncer=true", "app:PASSWORD@{p}"),
        ("postgresql://app@{p}?schema=a&connect_timeout=3", "app@{p}?connect_timeout=3"),
        ("postgresql://{p}?sslaccept=strict&sslmode=require", "{p}?sslmode=verify-full"),
        ("postgresql://{p}?sslmode=require&sslaccept=accept_invalid_certs", "{p}?sslmode=require"),
        ("postgresql://{p}?sslcert=ca.pem&sslaccept=strict", "{p}?sslrootcert=ca.pem&sslmode=verify-full"),
        ("postgresql://{p}?sslmod=require", "{p}?sslmode=require"),
        ("postgresql://{p}?schema=a&options=-c%20work_mem%3D4MB", "{p}?options=-c%20work_mem%3D4MB"),
        ('"postgresql://app:{s}@{p}?schema=public"', "app:PASSWORD@{p}"),
        ("postgresql+psycopg://app:{s}@{p}", "app:PASSWORD@{p}"),
        ("postgresql+asyncpg://app:{s}@{p}?ssl=require", "app:PASSWORD@{p}?sslmode=require"),
        ("postgis://app:{s}@[::1]:1/shop", "app:PASSWORD@[::1]:1/shop"),
        ("jdbc:postgresql://{p}?user=app&password=a@{s}", "{p}?user=app&password=PASSWORD"),
        ("jdbc:postgresql://{p}?password=a&{s}=b", "{p}?password=PASSWORD"),
        ("jdbc:postgresql://{p}?ssl=true&currentSchema=a", "{p}?sslmode=verify-full"),
        ("jdbc:postgresql://{p}?ApplicationName=a", "{p}?application_name=a"),
    ],
)
def test_another_clients_url_is_refused_with_the_one_to_use(cli, given, advised):
    url = advised_url(refusal_of_url(cli, given.format(s=SECRET, p=PLACE)))
    assert url == "postgresql://" + advised.format(p=PLACE)
    cli.run("migrate", "--print", env={"OUTBOX_DATABASE_URL": url})


@pytest.mark.parametrize(
    "given",
    [
        "postgresql://app:a@{s}@{p}?schema=public",
        "postgresql://app:1/{s}@{p}?schema=public",
        "postgresql://app:1/{s}?a=b@{p}?schema=public",
        "postgresql+psycopg://app:{s}",
        "jdbc:postgresql://127.0.0.1:1?password=a@{s}&{s}",
        "jdbc:postgresql://{p};password={s}",
        "jdbc:postgresql://{p}?user=app;password={s}",
    ],
)
def test_no_url_is_advised_where_the_password_cannot_be_told_from_the_rest(cli, given):
    assert 'hint: use "' not in refusal_of_url(cli, given.format(s=SECRET, p=PLACE))


def has_oidc():
    directory = subprocess.check_output(["pkg-config", "--variable=libdir", "rdkafka"], text=True).strip()
    library = ctypes.CDLL(f"{directory}/librdkafka.so.1")
    library.rd_kafka_conf_new.restype = ctypes.c_void_p
    conf = ctypes.c_void_p(library.rd_kafka_conf_new())
    features = ctypes.create_string_buffer(512)
    library.rd_kafka_conf_get(conf, b"builtin.features", features, ctypes.byref(ctypes.c_size_t(512)))
    library.rd_kafka_conf_destroy(conf)
    return b"oidc" in features.value


@pytest.mark.parametrize(("name", "value"), [("method", "oidc"), ("client.secret", SECRET)])
def test_oidc_is_taken_or_the_library_is_named_as_built_without_it(cli, name, value):
    settings = {f"kafka.property.sasl.oauthbearer.{name}": value}
    result = cli.run("migrate", "--print", settings=settings, expect=0 if has_oidc() else 2)
    assert result.code == 0 or re.search("this build of librdkafka.*OIDC depends on libcurl", result.stderr)
    assert "allowed values" not in result.stderr
    assert SECRET not in result.stderr


def test_a_property_for_another_system_is_named_as_such(cli):
    settings = {"kafka.property.ssl.ca.certificate.stores": "Root"}
    assert "only valid on Windows" in cli.run("migrate", "--print", settings=settings, expect=2).stderr


def offered(cli, *words, **options):
    """The name that the refusal or warning offers, or None."""
    text = cli.run(*words, expect=None, **options).stderr
    assert re.search("there is no|has no|is not a setting|cannot be", text)
    offer = re.search(r"(?:nearest is|did you mean) [\"`]?(?:outbox )?([\w.-]+)", text)
    return offer and offer[1]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("publisher.wrokers", "publisher.workers"),
        ("publiser.pollInterval", "publisher.poll_interval"),
        ("publisher.max_attempts", "retry.max_attempts"),
        ("brokers", "kafka.brokers"),
        ("url", None),
        ("banana.split", None),
        ("database.name", None),
        ("database.password", None),
        ("database.timeout", None),
        ("kafka.topic", None),
        ("publisher.interval", None),
        ("retry.min_backoff", None),
        ("kafka.property.lingr.ms", "linger.ms"),
        ("kafka.property.buffer.memory", None),
        ("kafka.property.key.serializer", None),
        ("kafka.property.ssl.truststore.location", None),
        ("kafka.property.ssl.truststore.password", None),
    ],
)
def test_a_setting_is_offered_only_for_a_likely_typo(cli, typed, meant):
    assert offered(cli, "migrate", "--print", settings={typed: "1"}) == meant


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("stauts", "status"),
        ("test", None),
        ("rm", None),
        ("purge --dryrun", "--dry-run"),
        ("migrate --jsno", None),
        ("status --jsno", "--json"),
        ("status --yes", None),
        ("status --all", None),
        ("status -x", None),
    ],
)
def test_a_command_or_flag_is_offered_only_for_a_likely_typo(cli, words, meant):
    assert offered(cli, *words.split()) == meant


def test_a_setting_that_is_near_none_gets_those_of_its_group_and_a_choice_gets_all(cli):
    assert "the group log has level, format" in cli.run("check", settings={"log.file": "x"}, expect=2).stderr
    assert offered(cli, "check", settings={"log.format": "xml"}) is None
