-- Of the given lanes, deletes the empty ones and resets the timers of delayed rows. A timer runs ten seconds
-- at most, in case deliver_at is changed by hand. $3 partitions, $4 lanes.
WITH {include:pipeline/fence},
given AS MATERIALIZED (
    SELECT (SELECT l.ctid FROM {own:lanes} l WHERE l.partition = x.partition AND l.id = x.id
            FOR UPDATE SKIP LOCKED) AS tid,
           x.partition, x.id,
           (SELECT e.outbox_seq FROM {table} e WHERE e.outbox_lane = x.id AND {partition} = x.partition
            ORDER BY e.outbox_seq LIMIT 1) IS NULL AS is_empty
    FROM unnest($3::bigint[], $4::bigint[]) AS x (partition, id)
    WHERE x.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
),
deleted AS (
    DELETE FROM {own:lanes} l USING given x
    WHERE l.ctid = x.tid AND x.is_empty AND coalesce(l.held_by * 0, 1) = 1
)
UPDATE {own:lanes} l
SET retry_at = least(now() + interval '10 s', (
    SELECT {deliver_at} FROM {table} e WHERE e.outbox_lane = {DELAYED} AND {partition} = x.partition
    ORDER BY {deliver_at} LIMIT 1))
FROM given x WHERE l.ctid = x.tid AND x.id = {DELAYED} AND NOT x.is_empty
