"""The sources in PostgreSQL keep to relay/source.h. The cases are in tests/unit/conformance."""

import subprocess

import pytest

from support.paths import binary


@pytest.mark.kinds
def test_each_kind_of_table_passes_the_cases_of_every_source(db, db_outbox, table_kind):
    db_outbox.migrate(table_kind, "--partitions", 2)
    cases = subprocess.run(
        [binary("tests/conformance_marked")],
        env=db_outbox.environment({"TEST_DATABASE_URL": db.url, "TEST_TABLE_KIND": table_kind}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    )
    assert cases.returncode == 0, cases.stdout
