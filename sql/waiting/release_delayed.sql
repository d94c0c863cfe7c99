-- Gives up to :limit delayed events of each partition that are due new numbers, in their order, so that they are read
-- as new events. One whose row is locked gets that as its cause, and goes behind the others that are due. Returns how
-- many have gone.
WITH {include:marked/fence},
due AS MATERIALIZED (
    SELECT w.*, (SELECT e.ctid FROM {table} e WHERE {same_event} AND {include:deliveries/is_open} LIMIT 1) AS tid
    FROM fence p CROSS JOIN LATERAL (
        SELECT w.ctid AS entry, w.partition, w.seq, w.identity FROM {include:waiting/delayed} AND w.due_at <= now()
        ORDER BY w.destination, w.due_at, w.seq LIMIT :limit::bigint
    ) w
),
numbered AS MATERIALIZED (
    SELECT d.entry, d.tid, {own:next_number}() AS seq FROM due d
    WHERE (SELECT e.ctid FROM {table} e WHERE e.ctid = d.tid FOR NO KEY UPDATE SKIP LOCKED) IS NOT NULL
),
released AS (UPDATE {table} e SET outbox_seq = n.seq FROM numbered n WHERE e.ctid = n.tid RETURNING n.entry),
removed AS (DELETE FROM {waiting} w WHERE w.ctid = ANY (ARRAY(SELECT r.entry FROM released r))),
postponed AS (
    UPDATE {waiting} w SET due_at = now(), cause = 'its row is locked by a transaction'
    WHERE w.ctid = ANY (ARRAY(SELECT d.entry FROM due d WHERE d.tid IS NOT NULL EXCEPT SELECT n.entry FROM numbered n))
),
noticed AS (
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT d.partition, d.seq, d.identity FROM due d WHERE d.tid IS NULL ON CONFLICT DO NOTHING
    RETURNING 1
)
SELECT (SELECT count(*) FROM released) + (SELECT count(*) FROM noticed)
