-- Those of the ids $1 that no event has. Its first use gives $1 the type of the table's ids.
WITH known AS MATERIALIZED (SELECT {id} AS id FROM {table} e WHERE {id} = ANY ($1))
SELECT DISTINCT g.id::text FROM unnest($1) AS g (id) WHERE g.id NOT IN (SELECT k.id FROM known k)
