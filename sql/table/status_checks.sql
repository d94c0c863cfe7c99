-- The CHECK constraints of the table $1.$2 that read its column $3, and no other but $4.
SELECT k.conname, pg_get_expr(k.conbin, k.conrelid)
FROM pg_constraint k, LATERAL (SELECT array_agg(a.attname) AS names FROM pg_attribute a
                               WHERE a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)) c
WHERE k.conrelid = format('%I.%I', $1::text, $2::text)::regclass AND k.contype = 'c'
  AND $3::name = ANY (c.names) AND c.names <@ ARRAY[$3, $4::name]
