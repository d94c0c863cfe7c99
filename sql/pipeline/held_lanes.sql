-- The held lanes of a partition, with what routes need to know of each failed row.
-- $1 the partition, $2 the seq to go on after, $3 how many.
SELECT l.held_by, l.id, r.id, r.event_type, r.topic, r.key
FROM {own:lanes} l
CROSS JOIN LATERAL (
    SELECT {id}::text AS id, coalesce({event_type}::text, '') AS event_type, {topic}::text AS topic, {key} AS key
    FROM {table} e WHERE e.outbox_lane = {FAILED} AND {partition} = l.partition AND e.outbox_seq = l.held_by
    LIMIT 1
) r
WHERE l.partition = $1::int AND l.held_by > $2::bigint
ORDER BY l.held_by LIMIT $3::bigint
