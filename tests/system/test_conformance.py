"""The marked source keeps to relay/source.h. The cases are in tests/unit/conformance."""

import subprocess

from support.paths import binary


def test_the_marked_source_passes_the_cases_of_every_source(db, db_outbox):
    db_outbox.run("migrate", "--partitions", 2)
    cases = subprocess.run(
        [binary("tests/conformance_marked")],
        env=db_outbox.environment({"TEST_DATABASE_URL": db.url}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    )
    assert cases.returncode == 0, cases.stdout
