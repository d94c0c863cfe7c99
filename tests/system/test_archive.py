"""The archive of scripts/archive, unpacked outside the checkout, logs in to Kafka 4."""

import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from support import KafkaCluster, wait_until
from support.certificates import Authority
from support.issuer import Issuer, SigningKey
from support.paths import ROOT
from support.secrets import Volume
from support.shell import shell
from support.writers import Writers

PASSWORD = "right-Sesame42"
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
OWN_MOUNTS = "unshare --map-root-user --mount"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """Its path has a space, and the program is reached through a symbolic link."""
    home = tmp_path_factory.mktemp("archive")
    archive = shell(f"{ROOT}/scripts/archive made", home).strip()
    assert Path(archive).parent == home / "made"
    shell(
        f"""mkdir 'any where' && tar -xf {archive} -C 'any where' --strip-components=1
            ln -s 'any where/bin/outbox' outbox""",
        home,
    )
    assert ROOT not in home.parents
    return home / "any where"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"), "authority")


@pytest.fixture(scope="module")
def signing_key(tmp_path_factory):
    return SigningKey(tmp_path_factory.mktemp("issuer"))


@pytest.fixture(scope="module")
def guarded_kafka(authority, signing_key):
    identity = authority.issue("kafka")
    keystore = identity.key.with_suffix(".pem")
    keystore.write_text(identity.key.read_text() + identity.certificate.read_text())
    properties = signing_key.broker_properties("LOGIN") | {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "listener.name.login.sasl.enabled.mechanisms": ",".join([*SCRAM, "OAUTHBEARER"]),
    }
    users = []
    for mechanism in SCRAM:
        module = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        properties[f"listener.name.login.{mechanism.lower()}.sasl.jaas.config"] = module
        users += ["--add-scram", f"{mechanism}=[name=relay,password={PASSWORD}]"]
    with KafkaCluster(
        properties=properties,
        listeners={"LOGIN": "SASL_SSL"},
        format_args=users,
        java_options=signing_key.java_options(),
    ) as cluster:
        yield cluster


@pytest.fixture
def kafka(guarded_kafka):
    guarded_kafka.topics.clear()
    return guarded_kafka


@pytest.fixture
def issuer(signing_key, authority, cleanup):
    return cleanup.enter_context(Issuer(signing_key, authority.issue("issuer"), "relay", PASSWORD, 600))


@pytest.fixture
def relay(new_outbox, db, kafka, unpacked, authority):
    outbox = new_outbox(db, kafka, program=unpacked.parent / "outbox")
    outbox.env["OUTBOX_KAFKA_BROKERS"] = kafka.address("LOGIN")
    use(outbox, security_protocol="sasl_ssl", ssl_ca_location=authority.certificate)
    use(outbox, https_ca_location=authority.certificate)
    return outbox


def use(relay, **properties):
    relay.env |= {f"OUTBOX_KAFKA_PROPERTY_{name.upper()}": str(value) for name, value in properties.items()}


def use_oidc(relay, issuer):
    use(relay, sasl_mechanism="OAUTHBEARER", sasl_oauthbearer_method="oidc")
    use(relay, sasl_oauthbearer_client_id="relay", sasl_oauthbearer_client_secret=PASSWORD)
    use(relay, sasl_oauthbearer_token_endpoint_url=issuer.url)


def assert_untouched(db):
    assert db.count("status = 0 AND retry_count = 0") == db.count() > 0


def test_it_loads_the_carried_library_and_has_the_licences(unpacked):
    loaded = re.search(r"librdkafka\S* => (.*) \(", shell("ldd bin/outbox", unpacked))
    assert Path(loaded[1]).resolve() == unpacked / "lib/outbox/librdkafka.so.1"
    paths = re.findall(r"\((R\w*PATH)\).*\[(.*)\]", shell("readelf --dynamic bin/outbox", unpacked))
    assert paths == [("RUNPATH", "$ORIGIN/../lib/outbox")]

    notices = "".join(path.read_text() for path in unpacked.glob("share/doc/outbox-publisher/licences/*"))
    carried = ("librdkafka", "OpenSSL", "curl", "zlib", "zstd", "lz4", "cJSON")
    assert [name for name in carried if name not in notices] == []
    assert (unpacked / "share/doc/outbox-publisher/copyright").is_file()


@pytest.mark.parametrize("mechanism", SCRAM)
def test_scram_publishes_with_the_right_password_only(relay, db, kafka, mechanism):
    db.insert_many(100, kafka.topic())
    use(relay, sasl_mechanism=mechanism, sasl_username="relay", sasl_password="wrong")
    refused = relay.start()
    refused.wait_log("invalid credentials")
    refused.stop()
    assert "2.6.1" not in refused.log
    assert_untouched(db)

    use(relay, sasl_password=PASSWORD)
    relay.drain()
    assert len(relay.verify(duplicates=False).messages) == 100


def test_a_scram_password_is_rotated_while_events_flow(relay, db, kafka, tmp_path):
    def set_password(password):
        kind = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        change = UserScramCredentialUpsertion("rotated", kind, password.encode())
        kafka.admin.alter_user_scram_credentials([change])["rotated"].result(60)

    set_password("old")
    volume = Volume(tmp_path, {"password": "old\n"})
    use(relay, sasl_mechanism="SCRAM-SHA-512", sasl_username="rotated")
    instance = relay.start(
        config=f'kafka = {{ properties = [ "sasl.password=${{file:{volume.path}/password}}" ]; }};'
    )
    with Writers(db, kafka.topic(), 10_000_000, pause=0.2) as writers:
        db.wait_processed(200)
        set_password("new")
        volume.replace({"password": "new\n"})
        instance.wait_log("reloaded the configuration")
        db.wait_processed(writers.committed + 200)
    db.wait_processed()
    assert len(relay.verify(duplicates=False).messages) == writers.committed
    assert db.count("retry_count > 0") == 0


def test_oidc_goes_on_publishing_as_its_tokens_expire(relay, db, kafka, issuer):
    issuer.lifetime = 5
    use_oidc(relay, issuer)
    topic = kafka.topic()
    instance = relay.start()

    def publish():
        db.insert_many(50, topic, keys=5)
        db.wait_processed()

    publish()
    for _ in range(2):
        expiry = max(issuer.granted.copy().values())
        wait_until(lambda expiry=expiry: time.time() > expiry, "every token so far to expire")
        publish()
    instance.stop()
    assert len(relay.verify(duplicates=False).messages) == 150
    assert db.count("retry_count > 0") == 0
    assert [secret for secret in [PASSWORD, *issuer.granted] if secret in instance.log] == []


def test_a_java_clients_file_logs_in_with_oidc(relay, db, kafka, issuer, tmp_path):
    (tmp_path / "client.properties").write_text(
        f"""sasl.mechanism=OAUTHBEARER
            sasl.oauthbearer.token.endpoint.url={issuer.url}
            sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \\
                clientId='relay' clientSecret='{PASSWORD}' extension_logicalCluster='lkc-1';"""
    )
    db.insert(kafka.topic())
    relay.drain({"kafka.properties_file": "client.properties"})
    assert len(relay.verify().messages) == 1


def test_a_token_of_another_signer_is_refused_and_costs_no_attempt(relay, db, kafka, issuer, tmp_path):
    issuer.key = SigningKey(tmp_path)
    use_oidc(relay, issuer)
    db.insert(kafka.topic())
    relay.start().wait_log("invalid_token")
    assert_untouched(db)


def test_the_systems_authorities_are_trusted_for_broker_and_issuer(
    relay, db, kafka, issuer, authority, tmp_path
):
    """The program gets a view of its own of /etc/ssl/certs, where the tests' authority is."""
    if subprocess.run([*OWN_MOUNTS.split(), "true"], capture_output=True, check=False).returncode:
        pytest.skip("this machine allows no mount namespace")
    use_oidc(relay, issuer)
    relay.env = {name: value for name, value in relay.env.items() if not name.endswith("_CA_LOCATION")}
    relay.env |= {"SSL_CERT_FILE": None, "SSL_CERT_DIR": None}
    db.insert_many(100, kafka.topic())
    untrusting = relay.start()
    untrusting.wait_log("OAUTHBEARER token: SSL.*certificate")
    untrusting.stop()
    assert not issuer.granted
    assert_untouched(db)

    store = tmp_path / "certs"
    store.mkdir()
    (store / "ca-certificates.crt").write_bytes(authority.certificate.read_bytes())
    inside = shlex.quote(f'mount --bind {store} /etc/ssl/certs && exec {relay.program} "$@"')
    relay.program = tmp_path / "trusting"
    relay.program.write_text(f'#!/bin/sh\nexec {OWN_MOUNTS} sh -c {inside} sh "$@"\n')
    relay.program.chmod(0o755)
    relay.drain()
    assert len(relay.verify(duplicates=False).messages) == 100
