-- Puts some of a partition's parked rows back in the hot lane, and its watermark below them. Once there are
-- none, it drops the lanes that are not held and records our routes. Returns how many it found, and moved.
-- $3 the partition, $4 the routes' fingerprint, $5 the most rows.
WITH {include:pipeline/fence},
parked AS MATERIALIZED (
    SELECT e.ctid AS tid, e.outbox_seq AS seq FROM {table} e
    WHERE e.outbox_lane > 0 AND {partition} = $3::int AND EXISTS (SELECT FROM fence)
    LIMIT $5::bigint
),
moved AS (
    UPDATE {table} e SET outbox_lane = {HOT} WHERE e.ctid = ANY (ARRAY(
        SELECT e.ctid FROM {table} e WHERE e.ctid = ANY (ARRAY(SELECT x.tid FROM parked x))
        FOR NO KEY UPDATE SKIP LOCKED))
    RETURNING 1
),
dropped AS (
    DELETE FROM {own:lanes} l
    WHERE l.partition = $3 AND (l.id > 0 OR l.id < {NOTICES}) AND l.held_by IS NULL
      AND EXISTS (SELECT FROM fence) AND NOT EXISTS (SELECT FROM parked)
),
rewound AS (
    UPDATE {own:partitions} p
    SET watermark = least(p.watermark, (SELECT min(x.seq) - 1 FROM parked x)),
        routes = CASE WHEN NOT EXISTS (SELECT FROM parked) THEN $4::bigint END
    WHERE p.partition = $3 AND EXISTS (SELECT FROM fence)
)
SELECT count(*), (SELECT count(*) FROM moved) FROM parked
