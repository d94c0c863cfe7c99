-- Writes the script that drops a scratch table and its companions, however far its migration came.
-- The name :table is random, and begins the name of each companion.
SELECT concat_ws('; ',
    (SELECT 'DROP TABLE ' || string_agg(format('%I.%I', n.nspname, c.relname), ', ') || ' CASCADE'
     FROM pg_class c WHERE c.relnamespace = n.oid AND c.relkind IN ('r', 'p') AND starts_with(c.relname, :table::text)),
    (SELECT 'DROP SEQUENCE IF EXISTS ' || string_agg(format('%I.%I', n.nspname, c.relname), ', ')
     FROM pg_class c WHERE c.relnamespace = n.oid AND c.relkind = 'S' AND starts_with(c.relname, :table)),
    (SELECT 'DROP FUNCTION IF EXISTS ' || string_agg(p.oid::regprocedure::text, ', ') || ' CASCADE'
     FROM pg_proc p WHERE p.pronamespace = n.oid AND starts_with(p.proname, :table)))
FROM pg_namespace n WHERE n.nspname = :schema::text
