-- Takes our triggers, indexes and sequence off a table that was renamed away. Its rows and columns stay.
DO $outbox$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('DROP TRIGGER %I ON %s', t.tgname, t.tgrelid::regclass)
        FROM pg_trigger t JOIN pg_proc f ON f.oid = t.tgfoid
        WHERE f.pronamespace = quote_ident({schema_text})::regnamespace AND t.tgrelid <> {table_regclass}
          AND f.proname IN ({text:number}, {text:refile}, {text:reroute}, {text:deleted})
        UNION ALL
        SELECT format('DROP INDEX %s', i.indexrelid::regclass)
        FROM unnest(ARRAY[{text:order}, {text:created}, {text:joined_id}, {text:queue}, {text:delayed}]) AS name
        JOIN pg_index i ON i.indexrelid = to_regclass(format('%I.%I', {schema_text}, name))
        WHERE i.indrelid <> {table_regclass}
        UNION ALL
        SELECT format('ALTER TABLE %1$s ALTER outbox_seq DROP IDENTITY; ALTER TABLE %1$s ALTER outbox_seq SET DEFAULT 0',
                      d.refobjid::regclass)
        FROM pg_depend d
        WHERE d.classid = 'pg_class'::regclass AND d.objid = to_regclass(format('%I.%I', {schema_text}, {text:seq}))
          AND d.deptype = 'i' AND d.refobjid <> {table_regclass}
    LOOP
        EXECUTE statement;
    END LOOP;
END
$outbox$;
