-- The user's tables that have a column with one of the names $1, in lower case and without punctuation.
-- Returns each one's name as a setting takes it, and 1 if it or its schema is called an outbox.
SELECT format('%I.%I', n.nspname, c.relname), (n.nspname || '.' || c.relname ILIKE '%outbox%')::int
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema)'
  AND EXISTS (SELECT FROM pg_attribute a
              WHERE a.attrelid = c.oid AND a.attnum > 0
                AND regexp_replace(lower(a.attname::text), '[^a-z0-9]', '', 'g') = ANY ($1::text[]))
ORDER BY 1
