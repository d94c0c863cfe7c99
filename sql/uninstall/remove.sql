-- The part that locks the table. It reads only the rows that no relay has seen, and rewrites none.
-- Nothing of the user's goes with it: there is no CASCADE, so a view on what is ours makes it fail.
DO $outbox$
DECLARE
    first_number bigint;
    obstacle text;
    statement text;
BEGIN
    IF NOT {include:uninstall/is_installed} THEN
        RETURN;
    END IF;
    LOCK TABLE {named_table}, {table}, {own:instances};
    SELECT min(lower({unread})) INTO first_number FROM {own:partitions} p WHERE p.partition >= 0;
{include:uninstall/refuse}
    IF {is_append_only} THEN
{include:uninstall/take_place}
    END IF;

    FOREACH statement IN ARRAY ARRAY(
        WITH added AS ({include:uninstall/added}),
        own AS (
            SELECT o.*, c.relkind FROM ({include:migrate/own}) o
            LEFT JOIN pg_class c ON c.oid = o.oid AND o.kind <> 'FUNCTION'
            LEFT JOIN pg_proc f ON f.oid = o.oid AND o.kind = 'FUNCTION'
            -- A function of the user's may have one of our names, with other arguments.
            WHERE c.oid <> {table_regclass} OR f.pronargs = 0 OR 'search_path=pg_catalog, pg_temp' = ANY (f.proconfig)
        )
        SELECT s.statement FROM (
            SELECT 1, format('DROP TRIGGER %I ON %s', t.tgname, t.tgrelid::regclass)
            FROM own o JOIN pg_trigger t ON t.tgfoid = o.oid AND t.tgparentid = 0 WHERE o.kind = 'FUNCTION'
            UNION ALL
            SELECT 2, 'DROP VIEW ' || o.name FROM own o WHERE o.relkind = 'v'
            UNION ALL
            SELECT 3, format('DROP INDEX %s', c.oid::regclass) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
            WHERE i.indrelid = {table_regclass} AND c.relname IN ({text:created}, {text:joined_id})
            UNION ALL
            SELECT 4, 'DROP TABLE ' || string_agg(o.name, ', ') FROM own o WHERE o.relkind IN ('r', 'p')
            UNION ALL
            SELECT 5, format('ALTER TABLE %s DROP COLUMN %I', {table_regclass}, a.attname) FROM pg_attribute a
            WHERE a.attrelid = {table_regclass} AND a.attname IN (SELECT x.name FROM added x)
            UNION ALL
            SELECT 6, format('ALTER TABLE %s RESET (%s)', {table_regclass}, split_part(option, '=', 1))
            FROM pg_class c, unnest(c.reloptions) option
            WHERE c.oid = {table_regclass} AND option IN (SELECT x.name FROM added x)
            UNION ALL
            SELECT 7, format('DROP %s IF EXISTS %s', o.kind, o.name) FROM own o WHERE o.kind <> 'TABLE'
        ) s (step, statement) ORDER BY s.step
    ) LOOP
        EXECUTE statement;
    END LOOP;
    IF {is_append_only} THEN
        EXECUTE format('ALTER TABLE %s RENAME TO %I', {table_oid}, {named_text});
    END IF;
END
$outbox$;
