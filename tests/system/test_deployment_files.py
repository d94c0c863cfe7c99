"""The man page, the completions, the systemd unit and the Kubernetes manifest."""

import contextlib
import http.client
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

from support import free_port, paths, wait_until
from support.certificates import Authority
from support.process import end, spawn
from support.shell import shell


@pytest.fixture
def made():
    return paths.binary().parent / "packaging"


def test_the_man_page_is_clean_and_has_the_commands_and_settings(made):
    page = shell("zcat outbox.1.gz | groff -man -ww -Tascii -P-cbou 2>&1", made)
    assert "troff:" not in page
    assert all(text in page for text in ("outbox run [OPTIONS]", "--drain", "publisher.lease", '"15s"'))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("outbox mig", "migrate"),
        ("outbox run --dr", "--drain"),
        ("outbox run --set publisher.lea", "publisher.lease="),
    ],
)
def test_bash_and_fish_complete_commands_flags_and_values(made, tmp_path, typed, offered):
    words = typed.split()
    bash = f"""source ./outbox.bash
               COMP_WORDS=({typed}) COMP_CWORD={len(words) - 1}
               _outbox outbox {words[-1]} {words[-2]} || true; echo "${{COMPREPLY[@]}}" """
    assert shell(bash, made).split() == [offered]

    fish = f"source ./outbox.fish; complete -C '{typed}'"
    home = {"HOME": str(tmp_path)}
    assert shell(f"fish --no-config -c {shlex.quote(fish)}", made, home).split()[0] == offered


def test_the_zsh_completion_parses(made):
    shell("zsh -n _outbox", made)


def test_the_unit_is_valid_and_confined(tmp_path):
    text = (paths.ROOT / "config/outbox.service").read_text()
    (tmp_path / "outbox.service").write_text(text.replace("/usr/bin/outbox", str(paths.binary())))
    assert shell("systemd-analyze verify --man=no ./outbox.service 2>&1", tmp_path) == ""
    shell("systemd-analyze security --offline=true --threshold=15 ./outbox.service", tmp_path)


def unit_setting(name):
    (value,) = re.findall(rf"^{name}=(.*)", (paths.ROOT / "config/outbox.service").read_text(), re.MULTILINE)
    return value


def test_reloading_the_unit_sends_sighup(tmp_path, cleanup):
    # Under nohup the signal would be inherited as ignored.
    service = spawn(["env", "--default-signal=HUP", "sleep", "600"], tmp_path / "log")
    cleanup.callback(end, service)
    wait_until(lambda: Path(f"/proc/{service.pid}/comm").read_text() == "sleep\n", "the service to start")
    subprocess.run(
        shlex.split(unit_setting("ExecReload").replace("${MAINPID}", str(service.pid))), check=True
    )
    assert service.wait(60) == -signal.SIGHUP


def test_the_units_view_of_home_leaves_tls_to_postgres_working(new_postgres, tmp_path):
    """libpq looks for a client certificate in the home directory, and drops TLS if it may not look."""
    server = new_postgres(hba="host all postgres 127.0.0.1/32 trust\nhostssl all relay 127.0.0.1/32 trust\n")
    identity = Authority(tmp_path, "authority").issue("postgres")
    server.install_file("server.crt", identity.certificate.read_bytes())
    server.install_file("server.key", identity.key.read_bytes())
    server.configure({"ssl": "on"})
    server.restart()

    # What systemd puts in the place of /home, and a program without the capability to get past it.
    homes = tmp_path / "home"
    homes.mkdir({"yes": 0o000, "tmpfs": 0o555}[unit_setting("ProtectHome")])
    confined = "setpriv --bounding-set=-all --inh-caps=-all" if os.geteuid() == 0 else ""
    with server.create_database() as db:
        db.sql("CREATE ROLE relay LOGIN SUPERUSER")
        for mode in ("prefer", "require"):
            env = {"OUTBOX_DATABASE_URL": db.url_with(user="relay"), "PGSSLMODE": mode}
            shell(f"HOME={homes}/outbox {confined} {paths.binary()} migrate", tmp_path, env)
        assert db.count() == 0


def test_the_kubernetes_probes_pass_during_a_broker_outage(outbox, kafka_proxy):
    manifest = (paths.ROOT / "config/kubernetes.yaml").read_text()
    parts = {part["kind"]: part for part in yaml.safe_load_all(manifest)}
    (container,) = parts["Deployment"]["spec"]["template"]["spec"]["containers"]
    config = parts["ConfigMap"]["data"]["outbox.conf"]
    assert f'"0.0.0.0:{container["ports"][0]["containerPort"]}"' in config

    address, token = f"127.0.0.1:{free_port()}", "a-token-for-the-page"
    settings = {"admin.listen": address, "admin.token": token, "kafka.brokers": kafka_proxy.address}
    outbox.start(settings, config=config, args=container["command"][1:])

    def status(path):
        with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
            try:
                connection.request(
                    "GET", path, headers={"Authorization": f"Bearer {token}"} if path == "/" else {}
                )
            except ConnectionRefusedError:
                return None
            return connection.getresponse().status

    wait_until(lambda: status("/readyz") == 200, "readiness")
    kafka_proxy.refuse()
    wait_until(lambda: status("/readyz") == 503, "the outage to be noticed")
    probes = [probe["httpGet"]["path"] for name, probe in container.items() if name.endswith("Probe")]
    assert [status(path) for path in [*probes, "/"]] == [200, 200, 200]
