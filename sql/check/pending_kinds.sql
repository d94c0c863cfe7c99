-- The event types and topics of pending rows: of the next 1000 in each partition, and the first in each lane.
SELECT r.event_type, r.topic
FROM (
    SELECT {HOT} AS lane, p.partition, p.watermark AS above, 1000 AS most FROM {own:partitions} p
    UNION ALL
    SELECT {DELAYED}, p.partition, NULL, 1000 FROM {own:partitions} p
    UNION ALL
    (SELECT l.id, l.partition, NULL, 1 FROM {own:lanes} l WHERE l.id > 0 LIMIT 10000)
) q
CROSS JOIN LATERAL (
    SELECT coalesce({event_type}::text, '') AS event_type, {topic}::text AS topic FROM {table} e
    WHERE e.outbox_lane = q.lane AND {partition} = q.partition
      AND e.outbox_seq > coalesce(q.above, -9223372036854775807) AND {status} + 0 = 0
    ORDER BY e.outbox_seq LIMIT q.most
) r
GROUP BY 1, 2
