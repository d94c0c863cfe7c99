-- The user's tables that have a column with one of the names $1, or all the columns of one of the lists $2.
-- Names are in lower case and without punctuation, and a list has spaces between them.
-- Returns each table's name as a setting takes it, and its rank: 2 if it or its schema is called an outbox,
-- 1 if it has the columns of a list, and 0 otherwise or if it is the archive of another table.
SELECT format('%I.%I', n.nspname, c.relname),
       CASE WHEN EXISTS (SELECT FROM pg_class live
                         WHERE live.relnamespace = n.oid AND c.relname = live.relname || '_archive') THEN 0
            WHEN n.nspname || '.' || c.relname ILIKE '%outbox%' THEN 2
            ELSE k.is_known::int END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (SELECT array_agg(regexp_replace(lower(a.attname::text), '[^a-z0-9]', '', 'g') COLLATE "default")
         FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0) a (names),
LATERAL (SELECT EXISTS (SELECT FROM unnest($2::text[]) list WHERE string_to_array(list, ' ') <@ a.names)) k (is_known)
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema)'
  AND (a.names && $1::text[] OR k.is_known)
ORDER BY 1
