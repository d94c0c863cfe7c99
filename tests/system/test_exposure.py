"""What `outbox migrate` makes is no more open than the table that it serves."""

import re

import pytest

from support import unique, wait_until
from support.debezium import TABLE_SQL
from support.paths import ROOT
from support.tables import CLASSIC

COPIED = {"database.copy_from": "outbox"}
RIGHTS = """
    SELECT c.relname, p FROM pg_class c,
         unnest(CASE c.relkind WHEN 'S' THEN '{SELECT,UPDATE,USAGE}'::text[]
                ELSE '{SELECT,INSERT,UPDATE,DELETE,TRUNCATE,REFERENCES,TRIGGER}' END) p
    WHERE c.relnamespace = 'public'::regnamespace AND c.relname <> ALL (%(but)s) AND CASE c.relkind
        WHEN 'S' THEN has_sequence_privilege(%(role)s, c.oid, p) WHEN 'i' THEN false
        ELSE has_table_privilege(%(role)s, c.oid, p) END
    UNION ALL
    SELECT f.proname, 'EXECUTE' FROM pg_proc f
    WHERE f.pronamespace = 'public'::regnamespace AND has_function_privilege(%(role)s, f.oid, 'EXECUTE')
      AND (f.prosecdef OR NOT has_function_privilege('public', f.oid, 'EXECUTE'))
"""


@pytest.fixture
def outbox(new_outbox, db, kafka):
    return new_outbox(db, kafka, migrate=False)


def new_role(db, options=""):
    role = unique("role")
    db.sql(f"CREATE ROLE {role} LOGIN {options}")
    return role


def open_by_default(db, role):
    for kind in ["TABLES", "SEQUENCES", "FUNCTIONS"]:
        db.sql(f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON {kind} TO {role}")


def rights(db, role, *but):
    return db.sql(RIGHTS, {"role": role, "but": list(but)})


def migrate(outbox, printed):
    if printed:
        outbox.db.sql(outbox.run("migrate", "--print").stdout)
    else:
        outbox.run("migrate")


def warnings(outbox, **options):
    findings = outbox.json("check", **options)["findings"]
    return [finding for finding in findings if "REVOKE" in (finding["hint"] or "")]


def grant_as_documented(db, role):
    blocks = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/security.md").read_text(), re.DOTALL)
    db.sql(next(block for block in blocks if "TO relay;" in block).replace("TO relay", f"TO {role}"))


def assert_publishes(outbox, role):
    CLASSIC.write(outbox.db, outbox.kafka.topic())
    outbox.drain(env={"OUTBOX_DATABASE_URL": outbox.db.url_with(user=role)})
    assert outbox.db.count("status = 0") == 0


@pytest.mark.parametrize("printed", [False, True], ids=["migrate", "script"])
@pytest.mark.parametrize("copied", [False, True], ids=["classic", "copied"])
@pytest.mark.parametrize(
    "closing",
    [
        "REVOKE ALL ON {table} FROM {role}",
        "REVOKE ALL ON {table} FROM {role}; GRANT INSERT ON {table} TO {role}",
        "ALTER TABLE {table} ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON {table} USING (id IS NULL)",
    ],
    ids=["no rights", "insert alone", "row-level security"],
)
def test_default_privileges_open_nothing_that_the_table_keeps_closed(outbox, db, closing, copied, printed):
    anon, table = new_role(db), "outbox" if copied else "outbox_messages"
    open_by_default(db, anon)
    db.sql(TABLE_SQL if copied else CLASSIC.create)
    db.sql(closing.format(table=table, role=anon))
    outbox.settings |= COPIED if copied else {}
    migrate(outbox, printed)
    assert rights(db, anon, table) == (
        [("outbox_messages", "INSERT")] if copied and "INSERT" in closing else []
    )
    assert warnings(outbox) == []
    assert db.count("pronamespace = 'public'::regnamespace AND proacl::text ~ %s", (anon,), "pg_proc") == 0


def test_the_copy_is_no_more_open_than_any_of_its_sources(outbox, db):
    anon = new_role(db)
    open_by_default(db, anon)
    db.sql(f"{TABLE_SQL}; CREATE TABLE second (LIKE outbox); REVOKE ALL ON second FROM {anon}")
    outbox.settings["database.copy_from"] = "outbox, second"
    outbox.run("migrate")
    assert rights(db, anon, "outbox") == []


def test_nothing_is_open_between_the_transactions(db_outbox, db):
    anon = new_role(db)
    db.sql(CLASSIC.create)
    open_by_default(db, "PUBLIC")
    with db.connect() as report:
        report.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        migration = db_outbox.start(args=("migrate",))
        wait_until(lambda: db.count("datname = current_database()", table="pg_stat_progress_create_index"))
        assert rights(db, anon) == []
    migration.wait()
    assert rights(db, anon) == []


def test_a_reader_of_the_table_may_only_read(outbox, db):
    reader = new_role(db)
    db.sql(f"{CLASSIC.create}; GRANT SELECT, INSERT ON outbox_messages TO {reader}")
    open_by_default(db, reader)
    outbox.run("migrate")
    assert {right for _, right in rights(db, reader, "outbox_messages")} == {"SELECT"}


@pytest.mark.parametrize(
    "setup",
    [
        "",
        "REVOKE ALL ON outbox_messages FROM {group}; GRANT ALL ON outbox_messages TO {relay}",
        "ALTER TABLE outbox_messages ENABLE ROW LEVEL SECURITY; ALTER ROLE {relay} BYPASSRLS",
        "ALTER TABLE outbox_messages ENABLE ROW LEVEL SECURITY;"
        "CREATE POLICY every ON outbox_messages TO {group} USING (true)",
    ],
    ids=["its group", "itself", "bypassing policies", "by a policy"],
)
def test_a_publisher_keeps_the_rights_that_default_privileges_give_it(outbox, db, setup):
    group = new_role(db)
    relay = new_role(db, f"IN ROLE {group}")
    open_by_default(db, group)
    db.sql(f"{CLASSIC.create}; {setup.format(group=group, relay=relay)}")
    outbox.run("migrate")
    assert_publishes(outbox, relay)
    assert warnings(outbox) == []


def test_grants_given_later_outlast_every_kind_of_migration(outbox, db):
    relay, operator = new_role(db), new_role(db)
    db.sql(TABLE_SQL)
    outbox.settings |= COPIED
    outbox.run("migrate")
    grant_as_documented(db, relay)
    assert warnings(outbox) == []
    db.sql(f"GRANT INSERT ON outbox_messages_pauses TO {operator}")
    before = rights(db, relay), rights(db, operator)
    db.sql("UPDATE outbox_messages_schema SET version = 3")
    outbox.run("migrate")
    outbox.run("migrate", "--partitions", 3)
    migrate(outbox, printed=True)
    assert (rights(db, relay), rights(db, operator)) == before
    assert_publishes(outbox, relay)


@pytest.mark.parametrize("public", [False, True], ids=["a role", "PUBLIC"])
@pytest.mark.parametrize("copied", [False, True], ids=["own", "copied"])
def test_check_warns_of_what_is_more_open_and_its_revoke_closes_it(outbox, db, copied, public):
    anon, relay = new_role(db), new_role(db)
    grantee, table = "PUBLIC" if public else anon, "outbox" if copied else "outbox_messages"
    if copied:
        db.sql(TABLE_SQL)
        outbox.settings |= COPIED
    outbox.run("migrate")
    grant_as_documented(db, relay)
    for kind in ["TABLES", "SEQUENCES", "FUNCTIONS"]:
        db.sql(f"GRANT ALL ON ALL {kind} IN SCHEMA public TO {grantee}")
    db.sql(f"REVOKE ALL ON {table} FROM {grantee}")

    [warning] = warnings(outbox, env={"OUTBOX_DATABASE_URL": db.url_with(user=relay)})
    assert warning["result"] == "warning"
    assert grantee in warning["message"]
    db.sql(warning["hint"][warning["hint"].index("REVOKE") :])
    assert [right for right in rights(db, anon) if not (public and right[1] == "EXECUTE")] == []
    assert db.count(f"prosecdef AND has_function_privilege('{anon}', oid, 'EXECUTE')", table="pg_proc") == 0
    assert warnings(outbox) == []
    assert_publishes(outbox, relay)
