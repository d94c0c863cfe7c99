"""Never a false all-clear: what stops publishing shows in check, status, /readyz, a drain and the log."""

import pytest

from support import stays, unique, wait_until
from support.admin import Admin
from support.tables import CLASSIC, GO

SEQUENCE = "ALTER SEQUENCE outbox_messages_seq"
TABLE = "ALTER TABLE outbox_messages"
BREAKAGES = {
    "cache": (f"{SEQUENCE} CACHE 20", "CACHE 20"),
    "falling": (f"{SEQUENCE} INCREMENT -1", "INCREMENT -1"),
    "trigger": (f"{TABLE} DISABLE TRIGGER outbox_messages_number", "outbox_messages_number is disabled"),
    "policy": (f"{TABLE} ENABLE ROW LEVEL SECURITY", "row-level security"),
    "grant": ("REVOKE UPDATE ON outbox_messages FROM {role}", "lacks rights"),
}
COPIES = {
    "like": """CREATE TABLE copy (LIKE outbox_messages INCLUDING ALL);
               INSERT INTO copy SELECT * FROM outbox_messages""",
    "as": "CREATE TABLE copy AS SELECT * FROM outbox_messages",
}


def trigger(when, body):
    return f"""CREATE FUNCTION theirs() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {body}; END';
               CREATE TRIGGER theirs {when} EXECUTE FUNCTION theirs()"""


MARKS = "UPDATE ON outbox_messages FOR EACH ROW WHEN (NEW.status = 1)"
OBSTACLES = {
    "generated status": (
        f"""{TABLE} DROP status;
            {TABLE} ADD status int GENERATED ALWAYS AS ((processed_at IS NOT NULL)::int) STORED""",
        'Column "status" is a generated column',
    ),
    "check across the lease": (
        f"{TABLE} ADD CONSTRAINT leased CHECK (locked_by IS NULL OR status <> 0)",
        'lease an event: PostgreSQL: new row for relation "outbox_messages" violates check constraint',
    ),
    "check on failures": (
        f"{TABLE} ADD CONSTRAINT brief CHECK (error_message IS NULL)",
        'violates check constraint "brief"',
    ),
    "archive": (
        "CREATE TABLE archive (LIKE outbox_messages);"
        + trigger(f"AFTER {MARKS}", "INSERT INTO archive SELECT NEW.*; RETURN NULL"),
        "more expressions than target columns; in PL/pgSQL function theirs()",
    ),
    "deferred refusal": (
        trigger(
            "AFTER UPDATE ON outbox_messages INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.status = 1)",
            "RAISE ''no'' USING DETAIL = ''not on Sundays''",
        ).replace("CREATE TRIGGER", "CREATE CONSTRAINT TRIGGER"),
        "not on Sundays",
    ),
    "skipped mark": (trigger(f"BEFORE {MARKS}", "RETURN NULL"), "mark an event: the statement succeeds"),
    "undone mark": (trigger(f"BEFORE {MARKS}", "RETURN OLD"), "mark an event: the statement succeeds"),
    "skipped delete": (
        trigger("BEFORE DELETE ON outbox_messages FOR EACH ROW", "RETURN NULL"),
        "purge an event: the statement succeeds",
    ),
}


@pytest.fixture
def role(outbox, db):
    """The program connects as a role with the publisher's rights and no more."""
    name = unique("relay")
    db.sql(f"CREATE ROLE {name} LOGIN")
    outbox.settings["database.url"] = db.url_with(user=name)
    db.sql(remedy(problems(outbox)[0]))
    return name


def problems(outbox):
    return [found for found in outbox.json("check", expect=1)["findings"] if found["result"] == "problem"]


def remedy(found):
    return found["hint"].split(", run ")[1]


def status_of(outbox, db):
    return outbox.run("status", settings={"database.url": db.url}, expect=None)


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_what_breaks_under_an_instance_is_named_everywhere_and_its_remedy_works(
    outbox, db, kafka, role, breakage
):
    statement, cause = BREAKAGES[breakage]
    topic = kafka.topic()
    admin = Admin(outbox)
    db.insert(topic, "key")
    db.wait_processed()
    db.sql(statement.format(role=role))
    if breakage != "falling":
        writers = [db.connect(autocommit=True) for _ in range(2)]
        for number in range(10):
            db.insert(topic, "key", conn=writers[number % 2])

    wait_until(lambda: cause in admin.request("/readyz").text, "the instance to notice", 30)
    (found,) = problems(outbox)
    assert cause in found["message"]
    wait_until(lambda: remedy(found) in status_of(outbox, db).stdout, "the remedy in the status")
    assert cause in status_of(outbox, db).stdout
    assert admin.instance.log.count(cause) == 1

    db.sql(remedy(found))
    wait_until(admin.is_ready, "the instance to go on")
    db.insert(topic, "key")
    db.wait_processed(timeout=30)
    outbox.verify()
    outbox.run("check")


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_drain_does_not_succeed_on_a_broken_table_that_looks_empty(outbox, db, role, breakage):
    statement, cause = BREAKAGES[breakage]
    db.sql(statement.format(role=role))
    assert cause in outbox.drain(expect=1).stderr


def test_rows_that_a_policy_hides_for_a_moment_are_not_passed_over(outbox, db, kafka, role):
    topic = kafka.topic()
    db.sql("""INSERT INTO outbox_messages (event_type, status, payload)
              SELECT 'history', 1, to_jsonb(repeat('x', 1000)) FROM generate_series(1, 20000)""")
    outbox.start().wait_log("owns 16")
    db.sql(f"{TABLE} ENABLE ROW LEVEL SECURITY")
    db.insert_many(20, topic)
    stays(lambda: db.count("status = 0") == 20, "nothing is sent")
    db.sql(f"{TABLE} DISABLE ROW LEVEL SECURITY")
    db.wait_processed(timeout=20)  # the audit is a minute away from them
    outbox.verify(topic)


@pytest.mark.parametrize(
    ("policies", "shows_all"),
    [
        (["TO {role} USING (true)"], True),
        (["USING (current_user = '{role}')"], True),
        (["USING (message_key = 'a' OR current_user = '{role}')"], True),
        (["FOR SELECT USING (true)", "FOR UPDATE USING (true)", "FOR DELETE USING (true)"], True),
        (["USING (true)", "AS RESTRICTIVE TO pg_monitor USING (false)"], True),
        (["FOR SELECT USING (true)"], False),
        (["TO pg_monitor USING (true)"], False),
        (["USING (deliver_at IS NULL)"], False),
        (["USING (coalesce(message_key, 'a') = 'a')"], False),
        (["USING (message_key = current_setting('app.tenant'))"], False),
        (["USING (true)", "AS RESTRICTIVE USING (message_key = 'a')"], False),
    ],
    ids=str,
)
def test_a_policy_is_accepted_only_if_it_shows_every_row(outbox, db, kafka, role, policies, shows_all):
    db.sql(f"{TABLE} ENABLE ROW LEVEL SECURITY")
    for number, policy in enumerate(policies):
        db.sql(f"CREATE POLICY p{number} ON outbox_messages {policy.format(role=role)}")
    db.insert(kafka.topic(), "key")
    assert ("row-level security" in outbox.drain(expect=int(not shows_all)).stderr) != shows_all
    assert db.count("status = 1") == shows_all


@pytest.mark.parametrize("copy", COPIES)
def test_a_table_that_is_replaced_by_a_copy_is_noticed(outbox, db, kafka, copy):
    topic = kafka.topic()
    admin = Admin(outbox)
    db.insert_many(20, topic, keys=2)
    db.wait_processed()
    db.sql(f"{COPIES[copy]}; {TABLE} RENAME TO old; ALTER TABLE copy RENAME TO outbox_messages")
    wait_until(lambda: not admin.is_ready(), "the instance to notice", 30)
    assert "outbox migrate" in problems(outbox)[0]["hint"]
    status = status_of(outbox, db)
    assert "outbox migrate" in status.stdout + status.stderr
    outbox.drain(expect=1)

    outbox.run("migrate")
    wait_until(admin.is_ready, "the instance to go on")
    db.insert_many(20, topic, keys=2)
    db.wait_processed()
    outbox.verify(duplicates=False)


@pytest.mark.parametrize("rows", ["none", "pending", "processed"])
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_a_rehearsal_finds_what_refuses_or_undoes_the_publishers_writes(
    new_outbox, db, kafka, obstacle, rows
):
    statement, message = OBSTACLES[obstacle]
    outbox = new_outbox(db, kafka, migrate=False)
    db.sql(CLASSIC.create)
    if rows == "pending":
        CLASSIC.write(db, kafka.topic(), payload={"secret": "hunter2"})
    elif rows == "processed":
        CLASSIC.write_history(db, kafka.topic())
    db.sql(statement)
    before = db.sql("SELECT id, status, locked_by FROM outbox_messages")

    refusal = outbox.run("migrate", expect=1).stderr
    assert message in refusal
    report = outbox.run("check", expect=1).stdout
    assert message in report
    assert "hunter2" not in refusal + report
    assert db.sql("SELECT id, status, locked_by FROM outbox_messages") == before


def test_a_publication_without_a_replica_identity_is_found_though_no_row_can_be_tried(outbox, db, role):
    assert "no row to rehearse on" in outbox.run("check").stdout
    db.sql(f"{TABLE} REPLICA IDENTITY NOTHING; CREATE PUBLICATION theirs FOR TABLE outbox_messages")
    assert any("replica identity" in found["message"] for found in problems(outbox))


def test_a_rehearsal_leaves_no_trace(new_outbox, db, kafka):
    db.sql(GO.create)
    outbox = new_outbox(db, kafka, migrate=False)
    outbox.settings |= GO.settings
    outbox.run("migrate")
    assert "no row to rehearse on" not in outbox.run("check").stdout
    assert db.count(table="outbox") == db.count(table="outbox_leases") == 0
    assert GO.write(db, "topic", payload=b"") == "1"


def test_a_check_disturbs_no_running_instance(outbox, db, kafka):
    topic = kafka.topic()
    instance = outbox.start()
    for _ in range(8):
        db.insert_many(500, topic)
        outbox.run("check")
    db.wait_processed()
    outbox.verify(duplicates=False)
    assert "warning" not in instance.log


def test_a_mark_that_is_undone_is_reported_and_not_sent_for_ever(outbox, db, kafka):
    topic = kafka.topic()
    db.sql(OBSTACLES["undone mark"][0])
    db.insert(topic, "key")
    admin = Admin(outbox)
    wait_until(lambda: "refuse to be changed" in admin.request("/readyz").text, "the instance to notice")
    db.sql("DROP TRIGGER theirs ON outbox_messages")
    db.wait_processed()
    outbox.verify(duplicates=False)


@pytest.mark.parametrize("setting", ["kafka.default_topic=other", "kafka.default_format=cloudevents"])
def test_instances_with_different_routes_are_warned_of(outbox, db, setting):
    def warnings():
        return [found["message"] for found in outbox.json("status")["findings"]]

    for name in ("one", "same"):
        outbox.start({"publisher.name": name}).wait_log("owns")
    assert warnings() == []
    other = outbox.start({"publisher.name": "other", **dict([setting.split("=")])})
    assert '"one" and "other" have different routes' in wait_until(warnings, "the warning")[0]
    assert "different routes" in outbox.run("check").stdout
    other.stop()
    assert warnings() == []
