-- The database's schemas, and whether each has a table called :table.
SELECT n.nspname, EXISTS (SELECT FROM pg_class c WHERE c.relnamespace = n.oid AND lower(c.relname) = lower(:table::text))
FROM pg_namespace n WHERE n.nspname !~ '^pg_' ORDER BY 2 DESC, 1
