"""The options and fixtures of all system tests."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from support import Database, EmbeddedKafka, Kafka, KafkaCluster, Outbox, Postgres, Proxy
from support.company import Company
from support.outbox import KINDS
from support.proxy import KafkaProxy
from support.receiver import Receiver
from support.versions import release_binary

BROKERS = "TEST_KAFKA_BROKERS"
RUNNERS = pytest.StashKey[list[Outbox]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="run the large cases at full size")
    parser.addoption("--embedded-broker", action="store_true", help="skip the tests that need real Kafka")
    parser.addoption("--kind", choices=KINDS, help="run the tests on this kind of table, marked or not")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("kinds")
    if marker and "table_kind" in metafunc.fixturenames and not metafunc.config.getoption("kind"):
        metafunc.parametrize("table_kind", marker.args or KINDS)


def pytest_configure(config: pytest.Config) -> None:
    """Parallel workers share one broker, whose address they inherit."""
    has_workers = config.getoption("numprocesses", None) and not hasattr(config, "workerinput")
    if has_workers and BROKERS not in os.environ and not config.getoption("embedded_broker"):
        cluster = KafkaCluster(heap="1g")
        config.add_cleanup(cluster.close)
        os.environ[BROKERS] = cluster.brokers


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]
    if config.getoption("embedded_broker"):
        for item in items:
            needs_broker = {"kafka", "new_kafka"} & set(getattr(item, "fixturenames", ()))
            if needs_broker and not item.get_closest_marker("embedded"):
                item.add_marker(pytest.mark.skip(reason="needs real Kafka"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Shows the instances' logs beside a failure."""
    report = yield
    if report.failed:
        for runner in item.stash.get(RUNNERS, []):
            for instance in runner.instances:
                report.sections.append((f"log of instance {instance.pid}", instance.log[-4000:]))
    return report


@pytest.fixture
def size(pytestconfig: pytest.Config) -> Callable[[Any, Any], Any]:
    """size(small, full) is `full` under --long."""
    return lambda small, full: full if pytestconfig.getoption("long") else small


@pytest.fixture
def table_kind(pytestconfig: pytest.Config) -> str:
    """Of the tables that new_outbox migrates. The marker `kinds` names those to run on, or means all."""
    return str(pytestconfig.getoption("kind") or KINDS[0])


@pytest.fixture
def cleanup() -> Iterator[ExitStack]:
    """Closes the test's private servers and proxies, after its instances have stopped."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    with Postgres() as server:
        yield server


@pytest.fixture
def db(postgres: Postgres, cleanup: ExitStack) -> Database:
    """An empty database."""
    database = postgres.create_database()
    cleanup.callback(postgres.drop_database, database)
    return database


@pytest.fixture(scope="session")
def shared_brokers() -> Iterator[str]:
    if BROKERS in os.environ:
        yield os.environ[BROKERS]
    else:
        with KafkaCluster(heap="1g") as cluster:
            yield cluster.brokers


@pytest.fixture
def kafka(request: pytest.FixtureRequest, cleanup: ExitStack) -> Kafka:
    """A client of the broker that all tests share."""
    if request.config.getoption("embedded_broker"):
        return cleanup.enter_context(EmbeddedKafka())
    return cleanup.enter_context(Kafka(request.getfixturevalue("shared_brokers")))


@pytest.fixture
def kafka_proxy(kafka: Kafka, cleanup: ExitStack) -> Proxy:
    """Faults for those instances only that get its address as kafka.brokers."""
    return cleanup.enter_context(KafkaProxy(int(kafka.brokers.rpartition(":")[2])))


@pytest.fixture
def new_postgres(cleanup: ExitStack) -> Callable[..., Postgres]:
    return lambda *args, **options: cleanup.enter_context(Postgres(*args, **options))


@pytest.fixture
def new_kafka(cleanup: ExitStack) -> Callable[..., KafkaCluster]:
    return lambda *args, **options: cleanup.enter_context(KafkaCluster(*args, **options))


@pytest.fixture
def new_proxy(cleanup: ExitStack) -> Callable[[int], Proxy]:
    return lambda port: cleanup.enter_context(Proxy(port))


@pytest.fixture
def new_outbox(
    request: pytest.FixtureRequest, tmp_path: Path, cleanup: ExitStack, table_kind: str
) -> Iterator[Callable[..., Outbox]]:
    with ExitStack() as runners:

        def create(
            db: Database | None = None,
            kafka: Kafka | None = None,
            migrate: bool = True,
            program: Path | None = None,
        ) -> Outbox:
            runner = runners.enter_context(Outbox(tmp_path, db, kafka))
            runner.program = program or runner.program
            request.node.stash.setdefault(RUNNERS, []).append(runner)
            if db:
                cleanup.push(db)
            if db and migrate:
                runner.migrate(table_kind)
            return runner

        yield create


@pytest.fixture
def new_release(new_outbox: Callable[..., Outbox]) -> Callable[..., Outbox]:
    """As new_outbox, with the program that users upgrade from."""
    return partial(new_outbox, program=release_binary())


@pytest.fixture
def cli(new_outbox: Callable[..., Outbox]) -> Outbox:
    """The program without any server."""
    return new_outbox()


@pytest.fixture
def db_outbox(db: Database, new_outbox: Callable[..., Outbox]) -> Outbox:
    """The program on an empty database, without a broker."""
    return new_outbox(db, migrate=False)


@pytest.fixture
def outbox(db: Database, kafka: Kafka, new_outbox: Callable[..., Outbox]) -> Outbox:
    """The program on a migrated database and the shared broker."""
    return new_outbox(db, kafka)


@pytest.fixture
def company(
    postgres: Postgres, kafka: Kafka, new_outbox: Callable[..., Outbox], cleanup: ExitStack
) -> Company:
    """The program on the shared broker, with a file for several outboxes that has none yet."""
    return Company(new_outbox(None, kafka), postgres, cleanup)


@pytest.fixture
def receiver(cleanup: ExitStack) -> Receiver:
    """An HTTP destination that takes everything."""
    return cleanup.enter_context(Receiver())
