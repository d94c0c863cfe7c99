"""What `outbox migrate` asks and says before it takes on a table."""

import pytest

from support import unique
from support.tables import CLASSIC, EF_CORE, GO

MAPPING = """database = { table = "outbox"; };
columns = {
    id = "id"; topic = "topic"; payload = "payload"; status = "status";
    pending = "pending"; processed = "sent";
    %s
};
"""
ABOUT_THE_KEY = '# DECIDE: It could be any of:\n    # key, topic.\n    # key = "";'


def is_migrated(db):
    return db.count("attname = 'outbox_seq'", table="pg_attribute") > 0


@pytest.mark.parametrize(
    "question",
    [
        ABOUT_THE_KEY,
        '# DECIDE: It could be any of: key, topic.\n    key = "";',
        '# DECIDE: It could be any of: key, topic.\n\n    key = "key";',
        '# DECIDE: It could be any of: key, topic.\n    # DECIDE: Is it?\n    key = "key";',
        'key = "key"; # DECIDE: It could be any of: key, topic.',
    ],
    ids=["not given", "left empty", "names no setting", "one of two", "after a setting"],
)
def test_an_open_question_is_refused(db_outbox, db, kafka, question):
    db.sql(GO.create)
    for flags in [(), ("--print",)]:
        refusal = db_outbox.run("migrate", *flags, config=MAPPING % question, expect=2)
        assert ".conf:5: a DECIDE is still open: It could be any of: key, topic." in refusal.stderr
        assert refusal.stdout == ""
    assert not is_migrated(db)
    report = db_outbox.run(
        "check", config=MAPPING % question, settings={"kafka.brokers": kafka.brokers}, expect=1
    )
    assert "DECIDE is still open" in report.stdout


@pytest.mark.parametrize(
    ("question", "options"),
    [
        (ABOUT_THE_KEY.replace('# key = ""', 'key = "key"'), {}),
        (ABOUT_THE_KEY + '\n    key = "key";', {}),
        (ABOUT_THE_KEY, {"settings": {"columns.key": "key"}}),
        (ABOUT_THE_KEY, {"env": {"OUTBOX_COLUMNS_KEY": "key"}}),
        ('topic_prefix = "# DECIDE: "; /* # DECIDE: no */ # once # DECIDE: no', {}),
    ],
    ids=["in place", "below", "--set", "variable", "no question"],
)
def test_an_answered_question_is_no_obstacle(db_outbox, db, question, options):
    db.sql(GO.create)
    assert "DECIDE" not in db_outbox.run("migrate", config=MAPPING % question, **options).stderr


def test_an_open_question_stops_a_change_of_mapping_but_no_upgrade(db_outbox, db):
    db.sql(GO.create)
    db_outbox.run("migrate", config=MAPPING % "")
    db.sql("UPDATE outbox_schema SET version = 3")
    config = MAPPING % ABOUT_THE_KEY
    db_outbox.run("migrate", config=config, settings={"columns.event_type": "topic"}, expect=2)
    db_outbox.run("migrate", "--print", config=config)
    assert "now has" in db_outbox.run("migrate", config=config).stderr


def test_the_rows_are_counted_before_anything_changes(db_outbox, db):
    db.sql("""CREATE TABLE outbox (id serial PRIMARY KEY, payload text, status text);
              INSERT INTO outbox (status)
              SELECT chr(96 + n) FROM generate_series(1, 4) n, generate_series(1, n)""")
    columns = {"id": "id", "payload": "payload", "status": "status"}
    columns |= {"processed": "a", "pending": "b", "failed": "c", "cancelled": "d"}
    db_outbox.settings = {"database.table": "outbox"} | {f"columns.{k}": v for k, v in columns.items()}
    counted = "1 sent, 2 pending, 3 failed, 4 cancelled"
    assert counted in db_outbox.run("migrate", "--print").stderr
    with db.connect() as reader:
        reader.execute("SELECT FROM outbox")
        migration = db_outbox.start(args=("migrate",))
        migration.wait_log(counted)
    migration.wait()

    assert "pending" not in db_outbox.run("migrate").stderr
    changed = db_outbox.run("migrate", settings={"columns.pending": "b, c", "columns.failed": None})
    assert "1 sent, 5 pending, 0 failed, 4 cancelled" in changed.stderr


@pytest.mark.parametrize(
    ("table", "change", "counted"),
    [
        (CLASSIC, {}, "1 sent, 2 pending"),
        (EF_CORE, {}, "1 sent, 2 pending"),
        (EF_CORE, {"columns.processed_at": "outbox_processed_at"}, "0 sent, 3 pending"),
    ],
    ids=["classic", "a time", "an added time"],
)
def test_the_rows_are_counted_by_any_done_marker(db_outbox, db, table, change, counted):
    db.sql(table.create)
    table.write_history(db, "a")
    table.write(db, "a")
    table.write(db, "a")
    assert counted in db_outbox.run("migrate", settings=table.settings | change).stderr


NEIGHBOURS = """
    CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN PERFORM pg_notify('outbox', row_to_json(NEW)::text); RETURN NULL; END $$;
    CREATE TRIGGER on_insert AFTER INSERT ON outbox_messages FOR EACH ROW EXECUTE FUNCTION announce();
    CREATE TRIGGER on_update AFTER UPDATE ON outbox_messages EXECUTE FUNCTION announce();
    CREATE TRIGGER on_delete AFTER DELETE ON outbox_messages FOR EACH ROW EXECUTE FUNCTION announce();
    CREATE TRIGGER in_bulk AFTER INSERT ON outbox_messages REFERENCING NEW TABLE AS n
        EXECUTE FUNCTION announce();
    CREATE TRIGGER harmless_wake AFTER INSERT ON outbox_messages EXECUTE FUNCTION announce();
    CREATE RULE keep AS ON DELETE TO outbox_messages DO ALSO NOTIFY gone;
    CREATE TABLE receipts (event uuid REFERENCES outbox_messages ON DELETE CASCADE, whole outbox_messages[]);
    ALTER TABLE receipts DROP whole;
    CREATE VIEW as_json AS SELECT to_jsonb(m) FROM outbox_messages m;
    CREATE VIEW harmless_view AS SELECT * FROM outbox_messages;
    CREATE FUNCTION claim() RETURNS SETOF outbox_messages LANGUAGE plpgsql AS $$ BEGIN END $$;
    CREATE PROCEDURE archive() LANGUAGE plpgsql
        AS $$ BEGIN INSERT INTO old SELECT * FROM outbox_messages; END $$;
    CREATE FUNCTION harmless_count() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM outbox_messages';
    CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN END $$;
    CREATE EVENT TRIGGER watch ON ddl_command_end EXECUTE FUNCTION watch();
    CREATE PUBLICATION feed FOR TABLE outbox_messages;
"""


@pytest.mark.parametrize("printed", [False, True], ids=["migrate", "script"])
def test_it_warns_of_all_that_the_added_columns_and_the_marks_can_affect(db_outbox, db, printed):
    reader = unique("reader")
    db.sql(f"{CLASSIC.create}; {NEIGHBOURS}")
    db.sql(f"CREATE ROLE {reader}; GRANT SELECT (id) ON outbox_messages TO {reader}")
    if printed:
        notices = []
        with db.connect() as conn:
            conn.add_notice_handler(lambda notice: notices.append(notice.message_primary))
            conn.execute(db_outbox.run("migrate", "--print").stdout)
        warnings = "\n".join(notices)
    else:
        warnings = db_outbox.run("migrate", expect=1).stderr
        assert "does not let the publisher purge an event: PostgreSQL: DO ALSO rules" in warnings
    for expected in [
        "trigger on_insert, which calls announce(), will see the added columns",
        "trigger on_update, which calls announce(), will fire for each lease and mark",
        "trigger on_delete",
        "trigger in_bulk",
        "rule keep",
        "receipts_event_fkey of receipts refers to the table, so deleting a sent row deletes rows there",
        "view as_json",
        "function claim()",
        "function archive()",
        "event trigger watch",
        "publication feed",
        f"role {reader}",
    ]:
        assert expected in warnings
    assert "harmless" not in warnings


def test_it_does_not_warn_of_its_own_triggers(db_outbox):
    assert "warning" not in db_outbox.run("migrate").stderr
    assert "warning" not in db_outbox.run("migrate", "--partitions", 3).stderr


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("pubic", "public"),
        ("pubilc", "public"),
        ("mesaging", "messaging"),
        ("billing", "Billing"),
        ("ap", "app"),
    ],
)
def test_a_mistyped_schema_is_not_created(db_outbox, db, typed, meant):
    db.sql('CREATE SCHEMA messaging; CREATE SCHEMA "Billing"; CREATE SCHEMA app')
    settings = {"database.table": f"{typed}.outbox_messages"}
    refusal = db_outbox.run("migrate", settings=settings, expect=1).stderr
    assert f'schema "{typed}" of database.table does not exist' in refusal
    assert f'did you mean "{meant}"' in refusal
    db.sql(refusal.partition("first run ")[2])
    db_outbox.run("migrate", settings=settings)


def test_a_mapped_table_in_a_wrong_schema_is_found(db_outbox, db):
    db.sql(GO.create)
    refusal = db_outbox.run(
        "migrate", settings=GO.settings | {"database.table": "shop.outbox"}, expect=1
    ).stderr
    assert 'schema "shop" of database.table does not exist' in refusal
    assert 'did you mean "public"' in refusal


def test_a_schema_that_is_really_new_is_created(db_outbox):
    for schema in ["public", "events", "tenant_1", "tenant_12", "shop_eu", "shop_us", "a", "b"]:
        created = db_outbox.run("migrate", settings={"database.table": f"{schema}.outbox_messages"})
        assert ("will be created" in created.stderr) == (schema != "public")
