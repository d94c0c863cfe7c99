-- What migrate has recorded. Fourth, the oldest schema version whose programs may run on this one; the column is
-- sought by name, as schemas before version 4 lack it. Then whether this role may not read the batch leases, and whether
-- there were ever any.
SELECT m.version, m.partitions, m.mapping, coalesce((to_jsonb(m) ->> 'compatible')::int, m.version),
       NOT has_table_privilege(b.oid, 'SELECT'), pg_relation_size(b.oid) > 0
FROM {own:schema} m, to_regclass(format('%I.%I', {schema_text}, {text:batches})) AS b (oid)
