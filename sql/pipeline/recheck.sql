-- Wakes lanes whose failed row was deleted by hand, a few holds of each partition at a time. Says of each
-- partition whether its lanes must be rebuilt, and the hold to go on after, unless it has seen the last.
-- $3 the routes' fingerprint, $4 partitions, $5 the hold to go on after in each, $6 how many of each.
WITH {include:pipeline/fence},
holds AS MATERIALIZED (
    SELECT f.partition, h.held_by
    FROM fence f
    CROSS JOIN LATERAL (
        SELECT l.held_by FROM {own:lanes} l
        WHERE l.partition = f.partition
          AND l.held_by > ($5::bigint[])[array_position($4::bigint[], f.partition::bigint)]
        ORDER BY l.held_by LIMIT $6::bigint
    ) h
),
orphans AS MATERIALIZED (
    SELECT h.partition, h.held_by FROM holds h
    WHERE (SELECT true FROM {table} e
           WHERE e.outbox_lane = {FAILED} AND {partition} = h.partition AND e.outbox_seq = h.held_by
           LIMIT 1) IS NULL
),
woken AS (
    UPDATE {own:lanes} l SET held_by = NULL, retry_at = now()
    WHERE l.ctid = ANY (ARRAY(
        SELECT l.ctid FROM {own:lanes} l
        WHERE l.partition = ANY (ARRAY(SELECT DISTINCT o.partition FROM orphans o))
          AND l.held_by IS NOT NULL AND l.held_by = ANY (ARRAY(SELECT o.held_by FROM orphans o))
        FOR NO KEY UPDATE SKIP LOCKED))
)
SELECT p.partition, p.routes IS DISTINCT FROM $3::bigint OR {include:pipeline/noticed},
       (SELECT max(h.held_by) FROM holds h WHERE h.partition = p.partition HAVING count(*) = $6::bigint)
FROM {own:partitions} p
WHERE p.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
