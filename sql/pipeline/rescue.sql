-- Puts pending rows that no scan would find, from ctid $1 up to $2, at the end of the hot lane.
-- Only a write that went around the triggers leaves such rows. Returns their count.
WITH hidden AS MATERIALIZED (
    SELECT h.tid, nextval({sequence}) AS seq FROM (
        SELECT e.ctid AS tid FROM {table} e
        WHERE e.ctid >= $1::tid AND e.ctid < $2::tid AND {status} + 0 = 0
          AND CASE WHEN e.outbox_lane = {HOT}
                   THEN e.outbox_seq <= (SELECT p.watermark FROM {own:partitions} p WHERE p.partition = {partition})
                   WHEN e.outbox_lane = {DELAYED} AND {deliver_at} IS NULL THEN true
                   -- The partition's lanes are being rebuilt.
                   WHEN e.outbox_lane > 0
                        AND (SELECT p.routes FROM {own:partitions} p WHERE p.partition = {partition}) IS NULL THEN false
                   ELSE (SELECT true FROM {own:lanes} l
                         WHERE l.partition = {partition} AND l.id = e.outbox_lane) IS NULL END
        ORDER BY e.outbox_seq + 0
        FOR NO KEY UPDATE OF e SKIP LOCKED
    ) h
),
rescued AS (
    UPDATE {table} e SET outbox_lane = {HOT}, outbox_seq = x.seq FROM hidden x WHERE e.ctid = x.tid RETURNING 1
)
SELECT count(*) FROM rescued
