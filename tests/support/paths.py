"""Where the checkout, the build and the cached tools are."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "outbox-publisher"


def binary(name: str = "outbox") -> Path:
    """A program in the build directory."""
    path = ROOT / os.environ.get("TEST_BUILD_DIR", "build") / name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is not built; run scripts/test, or set TEST_BUILD_DIR")
    return path


def optimised_binary() -> Path:
    """The program without sanitizers, for a test of its memory. It is binary() unless that has them."""
    directory = os.environ.get("TEST_OPTIMISED_BUILD_DIR")
    return ROOT / directory / "outbox" if directory else binary()


def kafka_jars() -> Path:
    path = Path(os.environ.get("TEST_KAFKA_JARS") or CACHE / "kafka")
    if not any(path.glob("kafka_2*.jar")):
        raise FileNotFoundError(f"Apache Kafka is not in {path}; run scripts/setup kafka")
    return path


def postgres_bin() -> Path:
    """The programs of TEST_PG_BIN, else of the newest server that Debian's packages installed."""
    if chosen := os.environ.get("TEST_PG_BIN"):
        return Path(chosen)
    if found := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(found, key=lambda path: float(path.parts[-3])).parent
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    raise FileNotFoundError("PostgreSQL is not installed; run scripts/setup demo, or set TEST_PG_BIN")
