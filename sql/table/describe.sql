-- A table, a row for each column; or one row for where it would be made.
-- Each name comes as typed and as folded. A NULL :schema means the search path, and then public.
WITH found AS (
    SELECT c.oid, n.nspname, c.relname, c.relkind = 'r' AND NOT EXISTS (
               SELECT FROM pg_catalog.pg_inherits i WHERE i.inhparent = c.oid) AS is_plain
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname IN (:table::name, :folded_table::name)
      AND CASE WHEN :schema::name IS NULL THEN n.nspname = ANY (current_schemas(false) || 'public'::name)
               ELSE n.nspname IN (:schema, :folded_schema::name) END
    ORDER BY n.nspname <> :schema, array_position(current_schemas(false), n.nspname), c.relname <> :table
    LIMIT 1
),
places AS (
    SELECT a.attnum, row_number() OVER (ORDER BY a.attnum) - 1 AS place
    FROM found f JOIN pg_catalog.pg_attribute a ON a.attrelid = f.oid AND a.attnum > 0 AND NOT a.attisdropped
),
-- The unique indexes over whole columns and all rows, each as the places of its columns: "0 2".
unique_keys AS (
    SELECT i.indexrelid, i.indisprimary, i.indnkeyatts, string_agg(p.place::text, ' ' ORDER BY k.n) AS places
    FROM found f JOIN pg_catalog.pg_index i ON i.indrelid = f.oid
    CROSS JOIN LATERAL unnest(i.indkey) WITH ORDINALITY AS k (attnum, n)
    JOIN places p ON p.attnum = k.attnum AND k.n <= i.indnkeyatts
    WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
    GROUP BY 1, 2, 3
)
SELECT coalesce(f.nspname, (SELECT n.nspname FROM pg_catalog.pg_namespace n WHERE n.nspname = :schema), :folded_schema,
                nullif(current_schema(), 'pg_catalog'), 'public'),
       coalesce(f.relname, :folded_table), current_database(), f.oid IS NOT NULL, f.is_plain, row_security_active(f.oid),
       CASE WHEN a.attname = 'outbox_seq' THEN (
           SELECT s.relname FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_class s ON s.oid = d.objid
           WHERE d.refclassid = 'pg_catalog.pg_class'::regclass AND d.refobjid = f.oid
             AND d.refobjsubid = a.attnum AND d.classid = d.refclassid AND d.deptype = 'i') END,
       a.attname, format_type(a.atttypid, a.atttypmod), t.typname, t.typcategory,
       CASE WHEN t.typcategory = 'S' THEN greatest(greatest(a.atttypmod, d.typtypmod) - 4, 0) END,
       NOT (a.attnotnull OR d.typnotnull),
       a.attgenerated <> '' OR a.attidentity = 'a',
       (SELECT coalesce(string_agg(u.places, ',' ORDER BY NOT u.indisprimary, u.indnkeyatts, u.indexrelid), '')
        FROM unique_keys u)
FROM (SELECT) one
LEFT JOIN found f ON true
LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = f.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_catalog.pg_type d ON d.oid = a.atttypid
LEFT JOIN pg_catalog.pg_type t ON t.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
ORDER BY a.attnum
