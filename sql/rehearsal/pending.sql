-- Locks a pending row that nobody is sending, and returns its id.
SELECT r.id
FROM (SELECT {HOT}::bigint AS lane, p.partition, p.watermark AS after FROM {own:partitions} p
      UNION ALL
      (SELECT l.id, l.partition, NULL FROM {own:lanes} l WHERE l.id >= {DELAYED} LIMIT 100)) q
CROSS JOIN LATERAL (
    SELECT {id}::text AS id FROM {table} e
    WHERE e.ctid = ANY (ARRAY(
              SELECT e.ctid FROM {table} e
              WHERE e.outbox_lane = q.lane AND {partition} = q.partition
                AND e.outbox_seq > coalesce(q.after, -{MAX_SEQ})
              ORDER BY e.outbox_seq DESC LIMIT 100))
      AND {status} + 0 = 0 AND ({locked_until} > now()) IS NOT TRUE
    LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
) r
LIMIT 1
