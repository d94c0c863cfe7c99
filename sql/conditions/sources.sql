-- Every insert into a recorded source is copied, whatever this program's own settings name.
SELECT f.level, f.message, f.hint
FROM ({include:sources/recorded}) s,
LATERAL (
    SELECT format('run `outbox migrate` with %s in database.copy_from', format('%I.%I', s.schema, s.name)) AS mend,
           format('; if it is no longer a source, run `outbox uninstall --copy-from %s`',
                  quote_literal(format('%I.%I', s.schema, s.name))) AS remove,
           format('"%s.%s"', s.carrier_schema, s.carrier_name) AS carrier
) words,
LATERAL (
    SELECT * FROM (VALUES
        (1, s.relid IS NULL, 'problem',
         format('the source %s is gone, and no trigger copies a table that takes its place', s.shown),
         'when it is back, ' || words.mend || words.remove),
        (2, s.missing AND s.carrier <> s.relid, 'problem',
         format('no trigger copies the rows of %s: the source was renamed to %s, and another table has its name',
                s.shown, words.carrier),
         words.mend || '; rows inserted until then are not sent'),
        (3, s.missing, 'problem',
         format('no trigger copies the rows of %s as it should: one is gone', s.shown),
         words.mend || words.remove),
        (4, s.silent IS NOT NULL, 'problem',
         format('no trigger copies the rows of %s as it should: one is disabled, or fires only on a replica%s', s.shown,
                ', on the partition ' || nullif(s.silent, s.relid)::regclass),
         words.mend || words.remove),
        (5, NOT s.fits, 'problem',
         format('inserts into %s may fail: of the columns that are copied (%s), one is gone or has another type',
                s.shown, array_to_string(s.columns, ', ')),
         'correct the group `columns`, and ' || words.mend),
        (6, NOT (has_table_privilege(s.function_owner, {named_regclass}, 'INSERT')
                 AND has_column_privilege(s.function_owner, {named_regclass}, 'id', 'SELECT')
                 AND has_schema_privilege(s.function_owner, {schema_text}, 'USAGE')), 'problem',
         format('inserts into %s fail: the role %s, which owns its trigger''s function, may not write the copy',
                s.shown, s.function_owner::regrole),
         format('as a superuser: ALTER FUNCTION %I.%I() OWNER TO %s', {schema_text}, s.function_name,
                (SELECT c.relowner::regrole FROM pg_class c WHERE c.oid = {named_regclass}))),
        (7, s.namesake IS NULL, 'warning',
         format('the source %s is now called %s, and is still copied', s.shown, words.carrier),
         'put the new name in database.copy_from, and run `outbox migrate`'),
        (8, s.present <> s.columns, 'warning',
         format('a column of %s was renamed, which makes copying slower: it reads (%s) from (%s)', s.shown,
                array_to_string(s.columns, ', '), array_to_string(s.present, ', ')),
         'put the new name in the group `columns`, and ' || words.mend),
        (9, NOT s.guarded, 'warning',
         format('nothing keeps the copied columns of %s from being dropped, which would fail its inserts', s.shown),
         words.mend),
        (10, EXISTS (SELECT FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid
                     WHERE i.inhparent = s.relid AND NOT c.relispartition
                       AND NOT EXISTS (SELECT FROM {own:schema} m, pg_namespace n
                                       WHERE n.oid = c.relnamespace AND m.sources @> jsonb_build_array(
                                           jsonb_build_object('schema', n.nspname, 'name', c.relname)))), 'warning',
         format('a table inherits from the source %s, and what is inserted there is not copied', s.shown),
         'add it to database.copy_from, and run `outbox migrate`')
    ) AS finding (rank, holds, level, message, hint)
    WHERE finding.holds ORDER BY finding.rank LIMIT 1
) f
ORDER BY s.schema, s.name
