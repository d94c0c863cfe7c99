"""The other versions of the program: the release that users upgrade from, and a later one."""

import re
from functools import cache
from pathlib import Path

from .paths import ROOT, binary
from .shell import shell


@cache
def release_source(build_type: str = "None", commit: str = "") -> Path:
    """The first call on a machine builds it; one in another process waits for that."""
    return Path(shell(f"scripts/build-release {build_type} {commit}", ROOT).strip())


def release_binary(build_type: str = "None", commit: str = "") -> Path:
    """With a `commit`, its hash, the program of that one instead."""
    return release_source(build_type, commit) / "build/outbox"


def next_binary() -> Path:
    """The program under test with the migration of tests/next."""
    return binary("tests/outbox_next")


def migrations(source: Path = ROOT) -> dict[int, Path]:
    return {int(path.name[:3]): path for path in sorted(source.glob("schema/*.sql"))}


def released_grants(table: str, application: str, publisher: str) -> str:
    """The GRANT statements of the release's manual, for this table and these roles."""
    page = (release_source() / "docs/security.md").read_text()
    grants = "".join(re.findall(r"^```sql\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    grants = grants.replace("TO shop;", f"TO {application};").replace("TO relay;", f"TO {publisher};")
    return grants.replace("outbox_messages", table)
