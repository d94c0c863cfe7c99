-- Up to :limit failed events of :partition, above the number :after, that hold a stream: that stream, and a reference.
SELECT w.stream, r.reference
FROM (SELECT w.* FROM {waiting} w WHERE w.state = 'holding' AND w.seq > :after::bigint ORDER BY w.seq OFFSET 0) w
CROSS JOIN LATERAL (SELECT {include:marked/reference} AS reference FROM {table} e WHERE {same_event} LIMIT 1) r
WHERE w.partition = :partition::int
LIMIT :limit::bigint
