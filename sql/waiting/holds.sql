-- Up to :limit failed events or branches of :partition, after the number :after and its :branch, that hold a stream: that
-- stream, a reference, and the branch.
SELECT w.stream, r.reference, w.branch::text
FROM (SELECT w.* FROM {waiting} w WHERE w.state = 'holding' AND w.seq >= :after::bigint
      AND (w.seq, w.branch) > (:after, :branch::text) ORDER BY w.seq, w.branch OFFSET 0) w
CROSS JOIN LATERAL (SELECT {include:marked/reference} AS reference FROM {table} e WHERE {same_event} LIMIT 1) r
WHERE w.partition = :partition::int
LIMIT :limit::bigint
