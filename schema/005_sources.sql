-- The sources: the tables whose inserts are copied into this one. Every statement may be run again.

-- An array of {schema, name, function, columns, types}: the table, its trigger function, and the columns that this
-- reads. It holds names and no oids, so that it is still true after a dump and a restore.
ALTER TABLE {own:schema} ADD COLUMN IF NOT EXISTS sources jsonb NOT NULL DEFAULT '[]';

-- Before this version, only its trigger told of a source.
UPDATE {own:schema} m SET sources = (
    SELECT coalesce(jsonb_agg(jsonb_build_object(
        'schema', n.nspname, 'name', c.relname, 'function', f.proname,
        'columns', ARRAY(SELECT DISTINCT unistr(r[1])
                         FROM regexp_matches(regexp_replace(f.prosrc, '''[^'']*''', '', 'g'),
                                             'NEW[.](?:U&)?"([^"]*)"', 'g') r))), '[]')
    FROM pg_proc f
    JOIN pg_trigger t ON t.tgfoid = f.oid AND t.tgparentid = 0 AND t.tgtype = 5
    JOIN pg_class c ON c.oid = t.tgrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE f.proname = {text:copy} AND f.pronamespace = quote_ident({schema_text})::regnamespace
) WHERE m.sources = '[]';

DO $outbox$
DECLARE
    named jsonb := '[]';
BEGIN
{include:sources/install}
END
$outbox$;

UPDATE {own:schema} SET compatible = greatest(compatible, 4);
