"""Passwords, certificates and tokens that change while events flow, and clients' files."""

import json
import shlex
import subprocess
import time
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from support import KafkaCluster, wait_until
from support.admin import Admin
from support.certificates import Authority
from support.secrets import Volume, unsigned_token
from support.traps import delivery_settings, wait_transactions_ended
from support.writers import Writers

SECRET = "Sesame42"
ODD_PASSWORD = f'a\\b"c=d #é{SECRET}'
ODD_IN_JAAS = ODD_PASSWORD.replace("\\", "\\" * 4).replace('"', '\\\\"').replace("é", "\\u00e9")
MODULES = "org.apache.kafka.common.security"
LISTENERS = {"MUTUAL": "SSL", "LOGIN": "SASL_SSL", "TOKEN": "SASL_PLAINTEXT"}


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"), "authority")


@pytest.fixture(scope="module")
def guarded_kafka(authority):
    """It ends a session when its token expires."""
    identity = authority.issue("kafka")
    keystore = identity.key.with_suffix(".pem")
    keystore.write_text(identity.key.read_text() + identity.certificate.read_text())
    users = f'user_old="old-{SECRET}" user_new="new-{SECRET}" user_odd="{ODD_IN_JAAS}"'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": authority.certificate,
        "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": f"{MODULES}.plain.PlainLoginModule required {users};",
        "listener.name.token.sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.token.oauthbearer.sasl.jaas.config": (
            f'{MODULES}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="kafka";'
        ),
        "listener.name.token.oauthbearer.connections.max.reauth.ms": 3_600_000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "super.users": "User:ANONYMOUS",
    }
    with KafkaCluster(properties=properties, listeners=LISTENERS) as cluster:
        yield cluster


@pytest.fixture
def kafka(guarded_kafka):
    guarded_kafka.topics.clear()
    return guarded_kafka


@pytest.fixture(autouse=True)
def secrets_stay_secret(outbox):
    outbox.settings |= {"log.level": "debug", "publisher.lease": "6s"}
    yield
    for instance in outbox.instances:
        assert SECRET not in instance.log


def allow_only(kafka, topic, user):
    where = ResourceType.TOPIC, topic, ResourcePatternType.LITERAL
    binding = AclBinding(*where, f"User:{user}", "*", AclOperation.ALL, AclPermissionType.ALLOW)
    kafka.admin.create_acls([binding])[binding].result(60)


def flow(db, writers):
    db.wait_processed(writers.committed + 200)


def assert_all_arrived_once(outbox, writers):
    outbox.db.wait_processed()
    assert len(outbox.verify(duplicates=False).messages) == writers.committed
    assert outbox.db.count("retry_count > 0") == 0


def trouble(outbox):
    return "".join(instance["trouble"] or "" for instance in outbox.json("status")["instances"])


def properties(*entries):
    return f"kafka = {{ properties = {json.dumps(entries)}; }};"


def test_a_kafka_login_is_rotated_and_a_wrong_one_does_not_replace_it(outbox, db, kafka, authority, tmp_path):
    topic, only_for_new = kafka.topic(), kafka.topic()
    allow_only(kafka, only_for_new, "new")
    volume = Volume(tmp_path, {"user": "old\n", "password": f"old-{SECRET}\n"})
    config = properties(
        "security.protocol=sasl_ssl",
        f"ssl.ca.location={authority.certificate}",
        "sasl.mechanism=PLAIN",
        f"sasl.username=${{file:{volume.path}/user}}",
        f"sasl.password=${{file:{volume.path}/password}}",
    )
    admin = Admin(outbox, {"kafka.brokers": kafka.address("LOGIN")}, config)
    with Writers(db, topic, 10_000_000, pause=0.2) as writers:
        flow(db, writers)
        volume.replace({"user": "new", "password": f"wrong-{SECRET}"})
        wait_until(lambda: "Invalid username or password" in trouble(outbox), "the refusal in the status")
        flow(db, writers)
        volume.replace({"user": "new", "password": f"new-{SECRET}"})
        admin.wait_metrics(reloads_total=1, reload_refused=0)
        flow(db, writers)
    assert_all_arrived_once(outbox, writers)
    db.insert(only_for_new)
    db.wait_processed()


def test_a_client_certificate_is_rotated(outbox, db, kafka, authority, tmp_path):
    def files(name):
        identity = authority.issue(name)
        return {"tls.crt": identity.certificate.read_text(), "tls.key": identity.key.read_text()}

    topic, only_for_new = kafka.topic(), kafka.topic()
    allow_only(kafka, only_for_new, "new")
    volume = Volume(tmp_path, files("old"))
    config = properties(
        "security.protocol=ssl",
        f"ssl.ca.location={authority.certificate}",
        f"ssl.certificate.location={volume.path}/tls.crt",
        f"ssl.key.location={volume.path}/tls.key",
    )
    instance = outbox.start({"kafka.brokers": kafka.address("MUTUAL")}, config=config)
    with Writers(db, topic, 10_000_000, pause=0.2) as writers:
        flow(db, writers)
        volume.replace(files("new"))
        instance.wait_log("reloaded the configuration")
        flow(db, writers)
    assert_all_arrived_once(outbox, writers)
    db.insert(only_for_new)
    db.wait_processed()


@pytest.fixture
def guarded(new_postgres, new_outbox, kafka):
    """The program on a server that asks the role `relay` for its password."""
    hba = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
    db = new_postgres(hba=hba).create_database()
    db.sql(f"CREATE ROLE relay LOGIN SUPERUSER PASSWORD 'old-{SECRET}'")
    program = new_outbox(db, kafka)
    program.settings |= {"log.level": "debug", "publisher.lease": "6s"}
    yield program
    for instance in program.instances:
        assert SECRET not in instance.log


def end_sessions(db, which="true"):
    db.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'relay' AND {which}")


@pytest.mark.parametrize("first", ["file", "server"])
def test_the_password_of_postgres_is_rotated_in_either_order(guarded, kafka, tmp_path, first):
    db = guarded.db
    volume = Volume(tmp_path, {"password": f"old-{SECRET}\n"})
    url = f"{db.url_with(user='relay')}?password=${{file:{volume.path}/password}}"
    del guarded.env["OUTBOX_DATABASE_URL"]
    admin = Admin(guarded, config=f'database = {{ url = "{url}"; }};')
    with Writers(db, kafka.topic(), 10_000_000, pause=0.2) as writers:
        flow(db, writers)
        if first == "file":
            volume.replace({"password": f"new-{SECRET}\n"})
            admin.instance.wait_log("a new secret is refused.*password authentication failed")
            flow(db, writers)
        db.sql(f"ALTER ROLE relay PASSWORD 'new-{SECRET}'")
        volume.replace({"password": f"new-{SECRET}\n"})
        admin.wait_metrics(reloads_total=1, reload_refused=0, table_up=1)
        flow(db, writers)
    assert_all_arrived_once(guarded, writers)
    end_sessions(db)
    db.insert(kafka.topic())
    db.wait_processed()


def test_a_command_gives_each_new_connection_its_password(guarded, kafka, tmp_path):
    db, topic = guarded.db, kafka.topic()
    file = tmp_path / "a password, $kept 'here'"
    file.write_text(f"old-{SECRET}\n")
    url = db.url_with(user="relay:stale")
    config = f'database = {{ password_command = [ "cat", "{file}" ]; }};'
    guarded.start({"database.url": url}, config=config)
    db.insert(topic)
    db.wait_processed()

    file.unlink()
    end_sessions(db, "application_name LIKE 'outbox worker%'")
    event = db.insert(topic)
    wait_until(lambda: "database.password_command failed with exit status 1" in trouble(guarded), "the cause")
    db.sql(f"ALTER ROLE relay PASSWORD 'new-{SECRET}'")
    file.write_text(f"new-{SECRET}\n")
    db.wait_processed()
    assert db.row(event)["retry_count"] == 0


def test_tune_logs_in_with_the_password_command_too(guarded):
    settings = {
        "database.url": guarded.db.url_with(user="relay"),
        "database.password_command": f"echo old-{SECRET}",
    }
    assert guarded.json("tune", "--events", 30, "--workers", 1, "--batch-size", 100, settings=settings)[
        "best"
    ]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (f"echo {SECRET}; echo {SECRET} >&2; exit 3", "failed with exit status 3"),
        (f"echo {SECRET}; echo more", "did not print one line"),
        ("true", "did not print one line"),
        (f"yes {SECRET}", "printed more than 1MB"),
        (f"printf '{SECRET}\\0'", "holds zero bytes"),
        ("kill -TERM $$", "was killed by signal 15"),
    ],
)
def test_a_password_command_that_misbehaves_is_named_without_its_output(outbox, script, cause):
    result = outbox.run(
        "status", settings={"database.password_command": shlex.join(["sh", "-c", script])}, expect=1
    )
    assert f"database.password_command {cause}" in result.stderr
    assert SECRET not in result.stdout + result.stderr


def token_settings(kafka):
    return {"kafka.brokers": kafka.address("TOKEN"), "kafka.property.security.protocol": "sasl_plaintext"}


class Signer:
    """A token command that does as it is told, and counts its runs."""

    def __init__(self, outbox, seconds):
        self._script = outbox.directory / "signer"
        self._runs = outbox.directory / "runs"
        claims = f"""printf '{{"sub":"relay","exp":%s}}' $(($(date +%s) + {seconds}))"""
        self.good = f"echo {unsigned_token(0).partition('.')[0]}.$({claims} | basenc --base64url | tr -d =)."
        self.does(self.good)
        self.settings = token_settings(outbox.kafka) | {"kafka.token_command": f"sh {self._script}"}

    def does(self, line):
        draft = self._script.with_suffix(".new")
        draft.write_text(f"echo $$ >> {self._runs}\n{line}\n")
        draft.rename(self._script)

    @property
    def runs(self):
        return self._runs.read_text().split() if self._runs.exists() else []


@pytest.mark.concurrent
@pytest.mark.parametrize("delivery", ["at-least-once", "exactly-once"])
def test_events_flow_through_tokens_that_last_seconds(outbox, db, kafka, delivery):
    topic, signer = kafka.topic(), Signer(outbox, seconds=5)
    began = time.monotonic()
    instance = outbox.start(signer.settings | delivery_settings(kafka, delivery))
    with Writers(db, topic, 10_000_000, pause=0.2) as writers:
        flow(db, writers)
        first = len(signer.runs)
        wait_until(lambda: len(signer.runs) >= first + 4, "two lives of a token")
        flow(db, writers)
    db.wait_processed()
    wait_transactions_ended(kafka, topic)

    assert_all_arrived_once(outbox, writers)
    assert len(signer.runs) <= 2 + (time.monotonic() - began), "the clients share each token"
    assert unsigned_token(0).partition(".")[0] not in instance.log


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"echo {SECRET}; echo {SECRET} >&2; exit 3", "failed with exit status 3"),
        (f"echo '<html>{SECRET}</html>'", "gave something that is not a token"),
        ("echo null", "gave something that is not a token"),
        (f"echo {unsigned_token(-1)}", "gave a token that has expired"),
        (f"echo {SECRET}; sleep 60", "did not end within 10 s"),
    ],
    ids=["fails", "rubbish", "null", "expired", "hangs"],
)
def test_a_token_command_that_misbehaves_costs_no_attempt_and_is_named(outbox, db, kafka, line, cause):
    signer = Signer(outbox, seconds=600)
    signer.does(line)
    event = db.insert(kafka.topic())
    instance = outbox.start(signer.settings)

    wait_until(lambda: f"kafka.token_command {cause}" in trouble(outbox), "the cause in the status")
    assert SECRET not in trouble(outbox)
    instance.wait_log(cause)
    signer.does(signer.good)
    db.wait_processed()
    assert db.row(event)["retry_count"] == 0


def test_a_command_may_print_the_answer_of_a_token_endpoint(outbox, db, kafka):
    signer = Signer(outbox, seconds=600)
    signer.does(f"""echo '{{"access_token": "'$({signer.good})'"}}'""")
    db.insert(kafka.topic())
    outbox.drain(signer.settings)
    assert len(outbox.verify().messages) == 1


def test_a_failing_renewal_is_named_while_the_last_token_is_still_good(outbox, db, kafka):
    volume = Volume(outbox.directory, {"token": unsigned_token(600) + "\n"})
    admin = Admin(outbox, token_settings(kafka) | {"kafka.token_file": volume.path / "token"})
    wait_until(admin.is_ready, "the instance to be ready")
    volume.replace({})
    wait_until(lambda: "cannot read kafka.token_file" in trouble(outbox), "the cause in the status")
    db.insert(kafka.topic())
    db.wait_processed()
    assert admin.is_ready()


def test_a_token_file_is_read_again_when_it_is_replaced(outbox, db, kafka):
    volume = Volume(outbox.directory, {"token": unsigned_token(-1)})
    settings = token_settings(kafka) | {
        "kafka.token_file": volume.path / "token",
        "kafka.token_extensions": "logicalCluster=lkc-1,pool=a=b",
    }
    db.insert(kafka.topic())
    outbox.start(settings).wait_log("kafka.token_file gave a token that has expired")
    volume.replace({"token": unsigned_token(600)})
    db.wait_processed()
    outbox.run("check", settings=settings)


def test_a_stop_ends_a_command_that_hangs(outbox):
    signer = Signer(outbox, 0)
    signer.does("sleep 60")
    instance = outbox.start(signer.settings)
    [pid] = wait_until(lambda: signer.runs, "the command to run")
    instance.stop()
    assert "stopped, after" in instance.log
    assert not Path(f"/proc/{pid}").exists()


def run_together(pem):
    return " \\\n    ".join(pem.split("\n")).rstrip("\\\n ")


def client_files(kafka, authority):
    identity = authority.issue("new")
    both = identity.key.with_suffix(".pem")
    both.write_text(identity.key.read_text() + identity.certificate.read_text())
    p12 = identity.key.with_suffix(".p12")
    subprocess.run(
        ["openssl", "pkcs12", "-export", "-in", both, "-out", p12, "-passout", f"pass:{SECRET}"], check=True
    )
    login = f"bootstrap.servers={kafka.address('LOGIN')}\nsecurity.protocol=SASL_SSL\n"
    mutual = f"bootstrap.servers={kafka.address('MUTUAL')}\nsecurity.protocol=SSL\n"
    trusted = f"ssl.truststore.type=PEM\nssl.truststore.location={authority.certificate}\n"
    return {
        "librdkafka": f"""# for kcat\n{login}ssl.ca.location={authority.certificate}
            sasl.mechanisms=PLAIN\nsasl.username=odd\nsasl.password={ODD_PASSWORD}\ngroup.id=shop""",
        "java": f"""! a comment that ends in \\\n{login}{trusted}sasl.mechanism : PLAIN
            sasl.jaas.config={MODULES}.plain.PlainLoginModule required \\
                username='odd' \\
                password="{ODD_IN_JAAS}";
            acks=1\nkey.serializer=org.example.Serializer\nssl.endpoint.identification.algorithm=\n""",
        "a keystore in PEM": f"{mutual}{trusted}ssl.keystore.type=PEM\nssl.keystore.location={both}",
        "a keystore in PKCS 12": f"""{mutual}{trusted}ssl.keystore.type=PKCS12
            ssl.keystore.location={p12}\nssl.keystore.password={SECRET}""",
        "PEM in the file": f"""{mutual}ssl.truststore.type=PEM\nssl.keystore.type=PEM
            ssl.truststore.certificates={run_together(authority.certificate.read_text())}
            ssl.keystore.certificate.chain={run_together(identity.certificate.read_text())}
            ssl.keystore.key={run_together(identity.key.read_text())}""",
    }


def test_a_clients_file_logs_in_whatever_its_form_and_line_ends(outbox, db, kafka, authority, tmp_path):
    topic = kafka.topic()
    del outbox.env["OUTBOX_KAFKA_BROKERS"]
    # librdkafka 2.0.2 never frees some certificates that it has parsed. We call no OpenSSL ourselves.
    (tmp_path / "leaks").write_text("leak:CRYPTO_zalloc\n")
    outbox.env["LSAN_OPTIONS"] = f"suppressions={tmp_path}/leaks"
    saved = [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\n", "utf-16"), ("\r\n", "utf-8")]
    for (form, text), (line_end, encoding) in zip(client_files(kafka, authority).items(), saved, strict=True):
        file = tmp_path / "client.properties"
        file.write_bytes(text.replace("\n", line_end).encode(encoding))
        db.insert(topic)
        log = outbox.drain({"kafka.properties_file": file}).stderr
        assert SECRET not in log
        skipped = {"librdkafka": "group.id", "java": "acks, key.serializer"}.get(form)
        assert f"must set them: {skipped}\n" in log if skipped else "skipped" not in log
    assert len(outbox.verify(duplicates=False).messages) == len(saved)
