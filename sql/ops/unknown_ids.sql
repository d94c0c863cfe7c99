-- Those of :ids that no event has. Its first use gives :ids the type of the table's ids.
WITH known AS MATERIALIZED (SELECT {id} AS id FROM {events} e WHERE {id} = ANY (:ids))
SELECT DISTINCT g.id::text FROM unnest(:ids) AS g (id) WHERE g.id NOT IN (SELECT k.id FROM known k)
