-- If the table is still a marked one, it becomes the aside table, with every event in its place. Its name is then free.
DO $outbox$
DECLARE
    old regclass := {named_oid};
    obstacle text;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = old AND c.relkind = 'r') THEN
        RETURN;
    END IF;
    LOCK TABLE {named_table} IN ACCESS EXCLUSIVE MODE;
    SELECT o.what INTO obstacle FROM (
        SELECT pg_describe_object(d.classid, d.objid, 0) AS what FROM pg_depend d
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = old AND CASE d.classid
            WHEN 'pg_constraint'::regclass THEN (SELECT k.contype IN ('f', 'u', 'x') FROM pg_constraint k WHERE k.oid = d.objid)
            WHEN 'pg_trigger'::regclass THEN (
                SELECT NOT t.tgisinternal AND f.proname NOT IN ({text:number}, {text:refile}, {text:reroute}, {text:deleted})
                FROM pg_trigger t JOIN pg_proc f ON f.oid = t.tgfoid WHERE t.oid = d.objid)
            WHEN 'pg_class'::regclass THEN (SELECT i.indisunique FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
                                            WHERE c.oid = d.objid AND c.relname <> {text:aside_id})
            ELSE d.classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass, 'pg_publication_rel'::regclass,
                               'pg_proc'::regclass) END
        UNION ALL
        SELECT 'row-level security' FROM pg_class c WHERE c.oid = old AND c.relrowsecurity
        UNION ALL
        SELECT format('column %I', a.attname) FROM pg_attribute a
        WHERE a.attrelid = old AND a.attnum > 0 AND NOT a.attisdropped AND a.attname NOT IN ('outbox_seq', 'outbox_lane')
          AND (a.attidentity <> '' OR a.attgenerated <> '' OR a.attname <> ALL (regexp_split_to_array(
              $columns${include:append_only/columns}, {include:append_only/receipt_columns}$columns$, '--[^\n]*|[\s,]')))
    ) o;
    IF FOUND THEN
        RAISE '% cannot become append-only, as % would not apply to its new events', old, obstacle
            USING HINT = 'remove that first, or keep the table as it is';
    END IF;
    IF EXISTS (SELECT FROM pg_proc f JOIN ({include:migrate/own}) o ON o.oid = f.oid
               WHERE o.kind = 'FUNCTION' AND f.prosrc ~ 'ON CONFLICT [(]id[)]') THEN
        RAISE 'a source is copied by an older function, which would fail on an append-only table'
            USING HINT = 'first migrate without --append-only, as the owner of every source';
    END IF;
    ALTER TABLE {named_table} RENAME TO {name:aside};
    PERFORM set_config('outbox.converts', 'on', true);

    -- Running instances stop here, and go on once they have noticed the change.
    IF to_regclass(format('%I.%I', {schema_text}, {text:leases})) IS NOT NULL THEN
        DELETE FROM {own:leases};
        UPDATE {own:schema} SET mapping = {literal:mapping} WHERE mapping = '';
    END IF;
END
$outbox$;
