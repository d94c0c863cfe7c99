-- What migrate has recorded. Last, the oldest schema version whose programs may run on this one; the column is
-- sought by name, as schemas before version 4 lack it.
SELECT m.version, m.partitions, m.mapping, coalesce((to_jsonb(m) ->> 'compatible')::int, m.version)
FROM {own:schema} m
