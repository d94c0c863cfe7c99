-- What :column of :schema.:table holds if an INSERT leaves it out, as SQL; NULL if that is NULL.
SELECT CASE WHEN x.source !~ '^NULL(::|$)' THEN x.source END AS source
FROM pg_attribute a
JOIN pg_class c ON c.oid = a.attrelid
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum,
LATERAL (SELECT coalesce(pg_get_expr(d.adbin, d.adrelid), pg_get_expr(t.typdefaultbin, 0))) x (source)
WHERE n.nspname = :schema AND c.relname = :table AND a.attname = :column
