-- What :column of :schema.:table may hold: the values of the sample, NULL too, the labels of its enum, its
-- default, the strings in its own CHECKs, and the values in :expected.
-- Returns each with its rows, those of them in which the other column is set, and whether it is the default.
SELECT v.value, sum(v.rows), sum(v.timed), bool_or(v.is_default)
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
    SELECT {column}::text, count(*), count({other}), false FROM ({sample}) e GROUP BY 1
    UNION ALL
    SELECT l.enumlabel::text, 0, 0, false FROM pg_enum l WHERE l.enumtypid = a.atttypid
    UNION ALL
    SELECT coalesce(m[1], m[2]), 0, 0, true
    FROM ({default}) d, regexp_matches(d.source, '''([[:alnum:]_ -]+)''|^\(?(true|false|[0-9]+)\M') m
    UNION ALL
    SELECT m[1], 0, 0, false
    FROM pg_constraint k, regexp_matches(pg_get_expr(k.conbin, k.conrelid), '''([[:alnum:]_ -]+)''', 'g') m
    WHERE k.conrelid = a.attrelid AND k.contype = 'c' AND k.conkey = ARRAY[a.attnum]
    UNION ALL
    SELECT unnest(:expected::text[]), 0, 0, false
) v (value, rows, timed, is_default)
WHERE n.nspname = :schema AND c.relname = :table AND a.attname = :column
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 30
