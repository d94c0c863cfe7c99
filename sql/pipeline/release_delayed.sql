-- Puts delayed rows that are due at the end of the hot lane. $3 partitions, $4 the most rows of each.
-- Returns how many are locked, in which case it moves none.
WITH {include:pipeline/fence},
due AS MATERIALIZED (
    SELECT d.tid, nextval({sequence}) AS seq
    FROM fence f
    CROSS JOIN LATERAL (
        SELECT e.ctid AS tid FROM {table} e
        WHERE e.outbox_lane = {DELAYED} AND {partition} = f.partition AND {deliver_at} <= now()
        ORDER BY {deliver_at}, e.outbox_seq LIMIT $4::bigint
    ) d
    WHERE f.partition = ANY ($3::bigint[])
),
locked AS MATERIALIZED (
    SELECT (SELECT count(*) FROM due) - cardinality(ARRAY(
        SELECT 1 FROM {table} e WHERE e.ctid = ANY (ARRAY(SELECT x.tid FROM due x))
        FOR NO KEY UPDATE SKIP LOCKED)) AS by_others
),
released AS (
    UPDATE {table} e SET outbox_lane = {HOT}, outbox_seq = x.seq
    FROM due x WHERE e.ctid = x.tid AND e.outbox_lane + 0 = {DELAYED} AND (SELECT k.by_others FROM locked k) = 0
)
SELECT k.by_others FROM locked k
