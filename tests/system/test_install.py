"""What is committed builds, installs and packages into scratch roots, and what it installs publishes."""

import os
import re
import shutil
import subprocess

import pytest

from support import paths
from support.shell import shell
from support.versions import next_binary

PACKAGED = [
    "usr/lib/systemd/system/outbox.service",
    "usr/share/man/man1/outbox.1.gz",
    "usr/share/bash-completion/completions/outbox",
    "usr/share/fish/vendor_completions.d/outbox.fish",
    "usr/share/zsh/vendor-completions/_outbox",
    "usr/share/doc/outbox-publisher/docs/configuration.md",
    "usr/share/doc/outbox-publisher/copyright",
    "var/lib/dpkg/info/outbox-publisher.postrm",
]

# These need the internet or an engine, or have tests of their own.
NOT_RUN = re.compile(r"(git clone|cd |scripts/|\.ci/|docker |apt |apt-get )")


def dpkg(root, action):
    """dpkg gets a copy of the machine's list of packages, so that it checks the dependencies."""
    database = root / "var/lib/dpkg"
    if not database.exists():
        (database / "info").mkdir(parents=True)
        shutil.copy("/var/lib/dpkg/status", database)
        shutil.copy("/var/lib/dpkg/info/format", database / "info")
    options = f"--root={root} --log={root}/dpkg.log --force-not-root --force-script-chrootless --no-triggers"
    shell(f"PATH=$PATH:/usr/sbin:/sbin dpkg {options} {action}", root)


def servers(db, kafka):
    return {"OUTBOX_DATABASE_URL": db.url, "OUTBOX_KAFKA_BROKERS": kafka.brokers}


def readme_script(clone, env):
    lines = []
    for block in re.findall(
        r"^```sh\n(.*?)^```", (clone / "README.md").read_text(), re.MULTILINE | re.DOTALL
    ):
        for written in block.replace("\\\n", " ").splitlines():
            line = written.replace("sudo ", "")
            for script in re.findall(r"(?:^|&& )((?:scripts|\.ci)/\S+)", line):
                assert os.access(clone / script, os.X_OK), line
            exported = re.match(r"export (\w+)=", line)
            if not NOT_RUN.match(line) and not (exported and exported[1] in env):
                # `set -e` would let the left side of && fail unnoticed.
                lines.append(f"{{ {line}\n}} || exit" if " && " in line else line)
    return "\n".join(lines)


def follow_readme(clone, db, kafka, root):
    env = servers(db, kafka)
    topic = kafka.topic("order.created")
    scratch = {"DESTDIR": str(root), "PATH": f"{root / 'usr/local/bin'}:{os.environ['PATH']}"}
    printed = shell(readme_script(clone, env), clone, env | scratch)
    messages = kafka.read(topic)
    assert len(messages) == db.count("status = 1") > 0
    assert messages[0].value.decode() in printed


def publish_with(program, db, kafka, env):
    env = servers(db, kafka) | env
    topic = kafka.topic()
    shell(f"{program} migrate", program.parent, env)
    event = db.insert(topic, "key")
    shell(f"{program} check\n{program} run --drain", program.parent, env)
    assert [message.id for message in kafka.read(topic)] == [event]


def install_package(package, root):
    depends = shell(f"dpkg-deb --field {package} Depends", package.parent)
    assert all(library in depends for library in ("librdkafka", "libpq", "libconfig", "libjansson"))
    dpkg(root, f"--install {package}")
    assert [name for name in PACKAGED if not (root / name).is_file()] == []
    assert (root / "etc/outbox/environment").stat().st_mode & 0o777 == 0o600


def reinstall_and_remove_package(package, root):
    secrets = root / "etc/outbox/environment"
    secrets.write_text("MINE=1\n")
    dpkg(root, f"--install {package}")
    dpkg(root, "--remove outbox-publisher")
    assert secrets.read_text() == "MINE=1\n"
    assert not (root / "usr/bin/outbox").exists()
    dpkg(root, "--purge outbox-publisher")
    assert not secrets.exists()


# One test, as the build takes most of its time.
def test_the_readme_a_plain_install_and_the_package_each_publish(postgres, kafka, tmp_path):
    clone, plain, packaged = (tmp_path / name for name in ("clone", "plain", "packaged"))
    shell(f"git clone --quiet {paths.ROOT.as_uri()} {clone}", tmp_path)
    shell(
        """cmake -S . -B build -DBUILD_TESTING=OFF
           cmake --build build --parallel "$(nproc)"
           cpack --config build/CPackConfig.cmake -B ..""",
        clone,
    )
    shell("cmake --install build", clone, {"DESTDIR": str(plain)})
    assert "CMAKE_BUILD_TYPE:STRING=Release" in (clone / "build/CMakeCache.txt").read_text()
    assert [path.name for path in plain.iterdir()] == ["usr"]
    follow_readme(clone, postgres.create_database(), kafka, tmp_path / "readme")
    shutil.rmtree(clone)

    publish_with(plain / "usr/local/bin/outbox", postgres.create_database(), kafka, {})
    (package,) = tmp_path.glob("outbox-publisher_*.deb")
    install_package(package, packaged)
    its_file = {"OUTBOX_CONFIG": str(packaged / "etc/outbox/outbox.conf")}
    publish_with(packaged / "usr/bin/outbox", postgres.create_database(), kafka, its_file)
    reinstall_and_remove_package(package, packaged)


# The tests cannot count on systemd. These stand in for the programs that the package's scripts call.
SYSTEMCTL = """#!/bin/sh
echo "$*" >> "$MACHINE/calls"
case $* in
*is-active*) test -e "$MACHINE/active" ;;
*DropInPaths*) find "$MACHINE/etc/systemd/system" -name '*.conf' ;;
esac
"""
SYSTEMD_RUN = """#!/bin/sh
set -a
for word; do
    case $word in
    --property=EnvironmentFile=-*) . "${word#*=-}" ;;
    -*) ;;
    *) exec "$@" ;;
    esac
    shift
done
"""


class Machine:
    """Runs the package's scripts, with the paths that they name moved into a scratch root."""

    def __init__(self, root):
        self.root = root
        for name in ("run/systemd/system", "etc/systemd/system", "etc/outbox", "usr/bin"):
            (root / name).mkdir(parents=True)
        for name, text in {"systemctl": SYSTEMCTL, "systemd-run": SYSTEMD_RUN}.items():
            (root / "usr/bin" / name).write_text(text)
            (root / "usr/bin" / name).chmod(0o755)

    def serve(self, db, kafka):
        (self.root / "active").touch()
        lines = (f"{name}='{value}'\n" for name, value in servers(db, kafka).items())
        (self.root / "etc/outbox/environment").write_text("".join(lines))

    def unpack(self, program):
        (self.root / "usr/bin/outbox").unlink(missing_ok=True)
        (self.root / "usr/bin/outbox").symlink_to(program)

    def run(self, name, *arguments, **env):
        """Gives the changes that the script asked of systemd, and what it printed."""
        script = (paths.ROOT / "packaging/debian" / name).read_text()
        script = re.sub(r"/(run/systemd|etc/systemd|etc/outbox|usr/bin)/", rf"{self.root}\g<0>", script)
        (self.root / "calls").write_text("")
        env |= {"MACHINE": str(self.root), "PATH": f"{self.root}/usr/bin:{os.defpath}"}
        done = subprocess.run(
            ["sh", "-c", script, name, *arguments], env=env, capture_output=True, text=True, check=True
        )
        calls = (self.root / "calls").read_text().splitlines()
        return [call for call in calls if not re.search("is-active|show", call)], done.stdout + done.stderr


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")


def test_an_upgrade_restarts_the_service_only_once_the_table_is_migrated(machine, outbox, db, kafka):
    machine.serve(db, kafka)
    machine.unpack(next_binary())
    changes, printed = machine.run("postinst", "configure", "0.1.0")
    assert changes == ["daemon-reload"]
    assert all(text in printed for text in ("needs 999", "outbox migrate", "systemctl restart outbox"))

    outbox.program = next_binary()
    outbox.run("migrate")
    changes, printed = machine.run("postinst", "configure", "0.1.0")
    assert (changes, printed) == (["daemon-reload", "try-restart outbox.service"], "")


@pytest.mark.parametrize("edit", ["outbox.service.d/override.conf", "outbox.service"])
def test_an_upgrade_leaves_the_restart_of_an_edited_unit_to_its_owner(machine, outbox, db, kafka, edit):
    """Such a unit may name another database than the one that passes the check."""
    machine.serve(db, kafka)
    machine.unpack(outbox.program)
    edited = machine.root / "etc/systemd/system" / edit
    edited.parent.mkdir(exist_ok=True)
    edited.touch()
    changes, printed = machine.run("postinst", "configure", "0.1.0")
    assert changes == ["daemon-reload"]
    assert "systemctl restart outbox" in printed


def test_a_first_install_starts_nothing_and_a_removal_leaves_no_unit_behind(machine):
    assert machine.run("postinst", "configure", "") == (["daemon-reload"], "")
    assert machine.run("prerm", "upgrade", "0.2.0") == machine.run("postrm", "upgrade", "0.2.0") == ([], "")
    assert machine.run("prerm", "remove") == (["disable --now outbox.service"], "")
    assert machine.run("postrm", "remove") == (["daemon-reload", "reset-failed outbox.service"], "")


@pytest.mark.parametrize("call", ["postinst configure 0.1.0", "prerm remove", "postrm remove"])
def test_the_scripts_leave_systemd_alone_in_another_root_or_where_it_does_not_run(machine, call):
    assert machine.run(*call.split(), DPKG_ROOT="/elsewhere") == ([], "")
    (machine.root / "run/systemd/system").rmdir()
    assert machine.run(*call.split()) == ([], "")
