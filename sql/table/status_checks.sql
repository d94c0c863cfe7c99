-- The CHECK constraints of :schema.:table that read :status_column, and no other column but :time_column.
SELECT k.conname, pg_get_expr(k.conbin, k.conrelid)
FROM pg_constraint k, LATERAL (SELECT array_agg(a.attname) AS names FROM pg_attribute a
                               WHERE a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)) c
WHERE k.conrelid = format('%I.%I', :schema::text, :table::text)::regclass AND k.contype = 'c'
  AND :status_column::name = ANY (c.names) AND c.names <@ ARRAY[:status_column, :time_column::name]
