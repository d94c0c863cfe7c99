"""The command line and the configuration, as a user meets them."""

import re

import pytest

from support import paths

SECRET = "hunter2"
CLEAN = """# Für die Bestellungen
database = { table = "shop.bestellungen_für_alle"; };
publisher = {
    workers = 3; // three
};
routes = ( { event_type = "order.*"; topic = "orders"; } );
"""
SAVED = {
    "windows": CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": CLEAN.rstrip().encode(),
    "a last comment without a newline": f"{CLEAN}# end".encode(),
    "a comment in latin-1": CLEAN.encode().replace(b"# F\xc3\xbcr", b"# F\xfcr"),
    "copied from a page": CLEAN.replace(" ", "\u00a0").encode(),
    "a last comma": CLEAN.replace("} )", "}, )").encode(),
}


def command_names(cli):
    return re.findall(r"^  ([a-z]+)  ", cli.run("--help").stdout, re.MULTILINE)


@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_same_result_and_line_numbers_however_it_was_saved(cli, way):
    expected = cli.run("migrate", "--print", config=CLEAN).stdout
    assert "bestellungen_für_alle" in expected
    assert cli.run("migrate", "--print", config=SAVED[way]).stdout == expected

    codec = "utf-16-le" if way == "powershell" else "utf-8"
    mistyped = SAVED[way].replace("workers".encode(codec), "wokers".encode(codec))
    refusal = cli.run("migrate", "--print", config=mistyped, expect=2)
    assert refusal.stdout == ""
    assert re.fullmatch(
        r'outbox: \S+:4: there is no setting "publisher.wokers"\nhint: .*"publisher.workers".*\n',
        refusal.stderr,
    )


def test_the_file_is_named_by_the_flag_or_else_by_the_variable(cli, tmp_path):
    for name in ("flag", "variable"):
        (tmp_path / name).write_text(f'database = {{ table = "by_{name}"; }};')
    env = {"OUTBOX_CONFIG": str(tmp_path / "variable")}
    assert "by_variable" in cli.run("migrate", "--print", env=env).stdout
    assert "by_flag" in cli.run("-c", tmp_path / "flag", "migrate", "--print", env=env).stdout
    assert "No such file" in cli.run("migrate", "-c", tmp_path / "none", expect=2).stderr
    assert "Is a directory" in cli.run("migrate", "-c", tmp_path, expect=2).stderr


@pytest.mark.parametrize(
    ("entry", "message", "hint"),
    [
        (f"sasl.pasword={SECRET}", 'has no property "sasl.pasword"', '"sasl.password"'),
        (f"sasl.jaas.config={SECRET}", 'has no property "sasl.jaas.config"', "Java"),
        (f"compression.type={SECRET}", 'refuses the value of "compression.type"', "lz4"),
        ("acks=0", "can be lost", "remove"),
    ],
)
def test_a_bad_kafka_property_is_refused_with_its_line(cli, entry, message, hint):
    config = f'kafka = {{ properties = [ "linger.ms=1",\n"{entry}", "client.id=x" ]; }};'
    refusal = cli.run("check", config=config, expect=2).stderr
    assert re.fullmatch(rf"outbox: \S+:2: .*{message}.*\nhint: .*{hint}.*\n", refusal)
    assert SECRET not in refusal


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://app:%{secret}@127.0.0.1:{port}/shop",
        "postgresql://app:a@{secret}@127.0.0.1:{port}/shop",
        "postgresql://app:{secret}/a@127.0.0.1:{port}/shop",
        "postgresql://app:1/{secret}@127.0.0.1:{port}/shop",
        "postgresql://app:{secret}@[::1:{port}/shop",
        "postgresql+psycopg://app:{secret}@127.0.0.1:{port}/shop",
        "jdbc:postgresql://127.0.0.1:{port}/shop?password={secret}",
        "app:{secret}@127.0.0.1:{port}/shop",
        "Host=127.0.0.1;Port={port};Password={secret}",
        "host=127.0.0.1;port={port};password={secret}",
        "host=127.0.0.1 port={port} password=a {secret}",
    ],
)
def test_a_mistyped_database_url_is_refused_without_its_password(cli, postgres, url):
    env = {"OUTBOX_DATABASE_URL": url.format(secret=SECRET, port=postgres.port)}
    refusal = cli.run("migrate", env=env, expect=2).stderr
    assert refusal.startswith("outbox: OUTBOX_DATABASE_URL: database.url is not a connection string")
    assert SECRET not in refusal


def test_an_unset_variable_stops_only_the_commands_that_use_it(db_outbox):
    config = 'kafka = { properties = [ "sasl.password=${KAFKA_PASSWORD}" ]; };'
    db_outbox.run("migrate", config=config)
    assert "KAFKA_PASSWORD, which is not set" in db_outbox.run("check", config=config, expect=2).stderr


def test_an_unknown_variable_only_warns(cli):
    result = cli.run("migrate", "--print", env={"OUTBOX_PORT": f"tcp://{SECRET}"})
    assert "OUTBOX_PORT is not a setting" in result.stderr
    assert SECRET not in result.stderr


def test_the_example_is_valid_as_it_stands_and_with_every_line_in_use(cli):
    example = (paths.ROOT / "config/outbox.conf").read_text()
    assert cli.run("migrate", "--print", config=example).stdout == cli.run("migrate", "--print").stdout
    in_use = re.sub(r"^( *)// ", r"\1", example, flags=re.MULTILINE)
    env = dict.fromkeys(re.findall(r"\$\{(\w+)\}", in_use), "https://set.example")
    result = cli.run("migrate", "--print", config=in_use, env=env)
    assert "messaging" in result.stdout
    assert result.stderr == ""


def test_the_reference_is_current():
    made = (paths.binary().parent / "packaging/reference.md").read_text()
    page = (paths.ROOT / "docs/configuration.md").read_text()
    assert page[page.index("## Reference") :] == made, "run: cmake --build build --target reference"


def test_every_command_has_help_with_an_example_whatever_the_configuration(cli):
    names = command_names(cli)
    assert {"migrate", "check"} <= set(names)
    for name in names:
        text = cli.run(name, "--help", env={"OUTBOX_LOG_LEVEL": "wrong"}).stdout
        assert text.startswith(f"Usage: outbox {name} ")
        assert f"outbox {name}" in text.split("Example:")[1]


def test_wrong_usage_is_status_2_with_a_hint(cli):
    assert re.fullmatch(r"outbox \d+\.\d+\.\d+\n", cli.run("--version").stdout)
    assert "--help" in cli.run(expect=2).stderr
    assert "did you mean `outbox migrate`?" in cli.run("migrat", expect=2).stderr
    assert "did you mean --print?" in cli.run("migrate", "--prnt", expect=2).stderr
    assert "\x1b" not in cli.run("migrate", settings={"log.level": "\x1b[2J"}, expect=2).stderr


JAAS = "sasl.jaas.config=org.example.LoginModule required;\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read kafka.properties_file .*No such file"),
        (f"linger.ms=1\n{SECRET}", 'client.properties:2: the line has no "="'),
        (f"compression.type={SECRET}", 'client.properties: .* refuses the value of "compression.type"'),
        (f"bootstrap.servers=user:{SECRET}@host", "kafka.brokers has a value that is not allowed"),
        (
            "ssl.truststore.location=my trust.jks",
            "(?s)Java keystore.*keytool -list -rfc -keystore 'my trust.jks'",
        ),
        (f"{JAAS}ssl.keystore.location=client.jks", "(?s)JKS keystore.*keytool -importkeystore"),
        (f"{JAAS}sasl.mechanism=AWS_MSK_IAM\nbootstrap.servers=127.0.0.1:1", "(?s)IAM.*token_command"),
    ],
)
def test_a_clients_file_that_cannot_be_used_is_refused_with_the_remedy(cli, tmp_path, text, message):
    if text is not None:
        (tmp_path / "client.properties").write_text(text)
    cli.settings = {"kafka.properties_file": "client.properties", "database.url": "host=127.0.0.1 port=1"}
    refusal = cli.run("run", expect=2).stderr
    assert re.search(message, refusal)
    assert SECRET not in refusal


def test_a_missing_file_stops_only_the_commands_that_need_it(cli):
    config = 'kafka = { properties_file = "absent"; properties = [ "sasl.password=${file:absent}" ]; };'
    assert "CREATE TABLE" in cli.run("migrate", "--print", config=config).stdout
    refusal = cli.run("run", config=config, expect=2).stderr
    assert re.search(r"conf:1: kafka.properties: cannot read the file absent: No such file", refusal)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ('token_command = "signer --now";', "(?s)wrong type.*an array with a program"),
        (
            'token_command = [ "signer" ]; token_file = "token";',
            "both kafka.token_command and kafka.token_file",
        ),
        ('token_file = "token"; properties = [ "security.protocol=ssl" ];', "token would not be used"),
        ('token_file = "token"; properties = [ "sasl.mechanisms=PLAIN" ];', "token would not be used"),
        ('token_file = "token"; token_extensions = [ "no_value" ];', "name=value"),
    ],
)
def test_a_token_that_is_set_wrongly_is_refused(cli, entries, message):
    assert re.search(message, cli.run("run", config=f"kafka = {{ {entries} }};", expect=2).stderr)


@pytest.mark.parametrize(
    "example",
    re.findall(r"```text\n(.*?)```", (paths.ROOT / "docs/managed.md").read_text(), re.DOTALL),
    ids=lambda example: re.search(r"\w+\.\w+[:/]", example)[0],
)
def test_the_settings_for_managed_services_are_accepted(cli, example):
    """`migrate --print` connects to no server that the example names."""
    settings = {"database.url": "", "database.password_command": ""}
    env = dict.fromkeys(re.findall(r"\$\{(\w+)\}", example), "made-up")
    assert cli.run("migrate", "--print", config=example, settings=settings, env=env).stderr == ""
