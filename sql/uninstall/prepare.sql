-- The part that reads every row. It holds up none of the application's statements.
DO $outbox$
DECLARE
    first_number CONSTANT bigint := -{MAX_SEQ};
    installed record;
    obstacle text;
BEGIN
    IF NOT {include:uninstall/is_installed} THEN
        RETURN;
    END IF;
    -- Only of this version is it certain that what has our names is ours, and that there is no more.
    SELECT m.* INTO installed FROM {own:schema} m;
    IF installed.version IS DISTINCT FROM {latest_version} THEN
        RAISE 'the outbox table has schema version %, and this program removes version {latest_version}', installed.version
            USING HINT = CASE WHEN installed.version > {latest_version} THEN 'use the version of outbox that migrated it'
                              ELSE 'run `outbox migrate` first' END;
    ELSIF installed.mapping <> {literal:mapping} THEN
        RAISE 'the outbox table was migrated with other settings: columns = { % }', installed.mapping
            USING HINT = 'uninstall with those';
    END IF;
{include:uninstall/refuse}
    IF NOT {is_append_only} THEN
        RETURN;
    END IF;

    SELECT o.what INTO obstacle FROM (
        SELECT format('column %I', a.attname) AS what FROM pg_attribute a
        WHERE a.attrelid = {named_regclass} AND a.attnum > 0 AND NOT a.attisdropped AND a.attname <> 'outbox_segment'
          AND a.attname NOT IN (SELECT b.attname FROM pg_attribute b WHERE b.attrelid = {table_regclass})
        UNION ALL
        SELECT pg_describe_object(d.classid, d.objid, 0) FROM pg_depend d
        LEFT JOIN pg_trigger t ON t.tableoid = d.classid AND t.oid = d.objid
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = {named_regclass}
          AND (d.classid IN ('pg_policy'::regclass, 'pg_publication_rel'::regclass)
               OR t.tgfoid NOT IN (SELECT o.oid FROM ({include:migrate/own}) o WHERE o.kind = 'FUNCTION'))
    ) o;
    IF FOUND THEN
        RAISE 'a plain table is to take the place of the append-only one, and would lack its %', obstacle
            USING HINT = 'remove that first, and add it again afterwards';
    END IF;
{include:uninstall/copy}
    BEGIN
        CREATE UNIQUE INDEX {name:pkey} ON {table} (id);
    EXCEPTION WHEN unique_violation THEN
        RAISE WARNING 'some events share an id, so the table gets no primary key';
    END;
END
$outbox$;
