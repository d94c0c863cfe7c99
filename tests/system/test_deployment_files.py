"""The man page, the completions, the systemd unit and the Kubernetes manifest."""

import contextlib
import http.client
import shlex

import pytest
import yaml

from support import free_port, paths, wait_until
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
