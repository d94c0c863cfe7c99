-- What a new owner needs: the watermark, the routes that made the lanes, and each lane, with the last seq
-- in it if it is a destination's. $1 the partition.
SELECT p.watermark, CASE WHEN NOT {include:pipeline/noticed} THEN p.routes END, l.id, l.last_seq
FROM {own:partitions} p
LEFT JOIN LATERAL (
    SELECT l.id, CASE WHEN NOT l.is_stream THEN (
        SELECT e.outbox_seq FROM {table} e WHERE e.outbox_lane = l.id AND {partition} = l.partition
        ORDER BY e.outbox_seq DESC LIMIT 1) END AS last_seq
    FROM {own:lanes} l WHERE l.partition = p.partition AND l.id > 0
    OFFSET 0
) l ON true
WHERE p.partition = $1::int
