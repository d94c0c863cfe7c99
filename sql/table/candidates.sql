-- The user's tables that have a column with one of :names, or all the columns of one of :shapes.
-- Names are in lower case and without punctuation, and a shape is a list with spaces between them.
-- Returns each table's name as a setting takes it, and its rank: 2 if it or its schema is called an outbox,
-- 1 if it has the columns of a shape, and 0 otherwise or if it is the archive of another table.
SELECT format('%I.%I', n.nspname, c.relname),
       CASE WHEN EXISTS (SELECT FROM pg_class live
                         WHERE live.relnamespace = n.oid AND c.relname = live.relname || '_archive') THEN 0
            WHEN EXISTS (SELECT FROM pg_class live WHERE live.relnamespace = n.oid AND live.relkind = 'p'
                         AND c.relname = live.relname || '_aside') THEN 0
            WHEN n.nspname || '.' || c.relname ILIKE '%outbox%' THEN 2
            ELSE k.is_known::int END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (SELECT array_agg(regexp_replace(lower(a.attname::text), '[^a-z0-9]', '', 'g') COLLATE "default")
         FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0) a (names),
LATERAL (SELECT EXISTS (SELECT FROM unnest(:shapes::text[]) list WHERE string_to_array(list, ' ') <@ a.names)) k (is_known)
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema)'
  AND (a.names && :names::text[] OR k.is_known)
ORDER BY 1
