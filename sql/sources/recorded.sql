-- Each recorded source, and what the catalogue now holds for it. It needs no right on a source, and locks none.
--   relid          the table of that name; failing that, the carrier
--   carrier        another table that has the source's triggers, as it does after a rename
--   present        for each column that is read, the one of that name; failing that, its new name; or NULL
--   fits           whether all are present, with types that are read alike
--   guarded        whether the trigger that guards the columns is on just those
--   missing        whether a trigger that copying needs is gone
--   silent         a table or partition where one of those does not fire
WITH source AS (
    SELECT e.entry, e.n, e.entry ->> 'schema' AS schema, e.entry ->> 'name' AS name,
           format('"%s.%s"', e.entry ->> 'schema', e.entry ->> 'name') AS shown,
           e.entry ->> 'function' AS function_name, f.oid AS function, f.proowner AS function_owner,
           f.prosrc AS body,
           (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE n.nspname = (e.entry ->> 'schema')::name AND c.relname = (e.entry ->> 'name')::name
              AND c.relkind IN ('r', 'p', 'f')) AS namesake
    FROM {own:schema} m
    CROSS JOIN jsonb_array_elements(m.sources) WITH ORDINALITY AS e (entry, n)
    LEFT JOIN pg_proc f ON f.proname = (e.entry ->> 'function')::name AND f.pronargs = 0
                       AND f.pronamespace = (SELECT n.oid FROM pg_namespace n WHERE n.nspname = {schema_text})
), hook AS (
    SELECT t.* FROM source s
    JOIN pg_depend d ON d.refclassid = 'pg_proc'::regclass AND d.refobjid = s.function
                    AND d.classid = 'pg_trigger'::regclass
    JOIN pg_trigger t ON t.oid = d.objid
)
SELECT s.*, carrier.oid AS carrier, carrier.nspname AS carrier_schema, carrier.relname AS carrier_name,
       c.oid AS relid, columns.*,
       ARRAY(SELECT k.kind FROM ({include:sources/triggers}) k WHERE k.copies AND (c.relkind = 'p' OR NOT k.for_moves))
           <@ ARRAY(SELECT h.tgtype FROM hook h WHERE h.tgfoid = s.function AND h.tgrelid = c.oid) IS NOT TRUE AS missing,
       (SELECT min(h.tgrelid) FROM hook h JOIN ({include:sources/triggers}) k ON k.kind = h.tgtype
        WHERE h.tgfoid = s.function AND k.copies AND h.tgenabled NOT IN ('O', 'A')
          AND (h.tgrelid = c.oid OR h.tgparentid <> 0)) AS silent
FROM source s
LEFT JOIN LATERAL (
    SELECT c.oid, n.nspname, c.relname
    FROM hook h JOIN pg_class c ON c.oid = h.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE h.tgfoid = s.function AND h.tgparentid = 0 AND NOT EXISTS (SELECT FROM source o WHERE o.namesake = c.oid)
    LIMIT 1
) carrier ON true
LEFT JOIN pg_class c ON c.oid = coalesce(s.namesake, carrier.oid)
CROSS JOIN LATERAL (
    SELECT array_agg(r.name ORDER BY r.n) AS columns, array_agg(a.attname::text ORDER BY r.n) AS present,
           bool_and(a.attname IS NOT NULL
                    AND (s.entry -> 'types' ->> (r.n::int - 1) = {include:sources/type}) IS NOT FALSE) AS fits,
           bool_and(coalesce(a.attnum = guard.attnum, false)) AS guarded
    FROM jsonb_array_elements_text(s.entry -> 'columns') WITH ORDINALITY AS r (name, n)
    LEFT JOIN LATERAL (
        SELECT h.tgattr[r.n - 1] AS attnum FROM hook h
        WHERE h.tgfoid = s.function AND h.tgrelid = c.oid AND h.tgattr[0] IS NOT NULL LIMIT 1
    ) guard ON true
    LEFT JOIN LATERAL (
        SELECT a.* FROM pg_attribute a
        WHERE a.attrelid = c.oid AND (a.attname = r.name OR a.attnum = guard.attnum)
        ORDER BY a.attname <> r.name LIMIT 1
    ) a ON true
    LEFT JOIN pg_type t ON t.oid = a.atttypid
) columns
