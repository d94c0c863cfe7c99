-- The users' schemas, each with whether it has the table, whose name comes as typed and as folded.
SELECT n.nspname, EXISTS (SELECT FROM pg_catalog.pg_class c
                          WHERE c.relname IN (:table::name, :folded_table::name) AND c.relnamespace = n.oid)
FROM pg_catalog.pg_namespace n
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
ORDER BY n.nspname
