-- What the column $3 of the table $1.$2 may hold: the values in the CTE `held`, which the caller puts in front,
-- the labels of its enum, and the strings in its default and its own CHECKs. Each with its count of rows.
SELECT v.value, sum(v.count)
FROM pg_attribute a, LATERAL (
    SELECT h.value, h.count FROM held h WHERE h.value IS NOT NULL
    UNION ALL
    SELECT l.enumlabel::text, 0 FROM pg_enum l WHERE l.enumtypid = a.atttypid
    UNION ALL
    SELECT (regexp_matches(x.source, '''([[:alnum:]_ -]+)''', 'g'))[1], 0
    FROM (SELECT pg_get_expr(k.conbin, k.conrelid) FROM pg_constraint k
          WHERE k.conrelid = a.attrelid AND k.contype = 'c' AND k.conkey = ARRAY[a.attnum]
          UNION ALL
          SELECT pg_get_expr(d.adbin, d.adrelid) FROM pg_attrdef d
          WHERE d.adrelid = a.attrelid AND d.adnum = a.attnum) x (source)
) v
WHERE a.attrelid = format('%I.%I', $1::text, $2::text)::regclass AND a.attname = $3
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 30
