-- For each of :ids, in their order, about how many bytes copies/read.sql returns.
WITH found AS MATERIALIZED (
    SELECT {id} AS id, sum({include:copies/size}) AS size FROM {events} e WHERE {id} = ANY (:ids) GROUP BY 1
)
SELECT coalesce(least(f.size, :max_event_bytes::bigint), 0)::bigint AS size
FROM unnest(:ids) WITH ORDINALITY AS g (id, n) LEFT JOIN found f ON f.id = g.id ORDER BY g.n
