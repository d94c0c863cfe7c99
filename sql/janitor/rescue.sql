-- Gives new numbers, in their order, to the unfinished rows from ctid :first up to :end that no relay would find. Only
-- a write that went around the triggers leaves such rows. Returns how many of them are pending.
WITH hidden AS MATERIALIZED (
    SELECT h.tid, {own:next_number}() AS seq FROM (
        SELECT e.ctid AS tid FROM {table} e
        WHERE e.ctid >= :first::tid AND e.ctid < :end::tid AND {include:marked/is_marked}
          AND {status} + 0 <> 1 AND NOT coalesce(
            -- A notice is enough, or an entry that fits.
            (SELECT bool_or(w.xid <> 0 OR {status} <> 0 OR w.stream IS NOT NULL
                            OR (w.state = 'delayed' AND {deliver_at} > w.due_at - interval '1 s') IS TRUE)
             FROM {waiting} w WHERE {same_event} AND w.partition + 0 = {partition}
             AND ({status} <> 0 OR w.branch = '' OR w.stream IS NOT NULL)),
            {status} = 0 AND e.outbox_seq < {MAX_SEQ}
            AND (SELECT e.outbox_seq > p.watermark OR p.gaps @> e.outbox_seq
                 FROM {own:partitions} p WHERE p.partition = {partition}))
        ORDER BY e.outbox_seq + 0
        FOR NO KEY UPDATE OF e SKIP LOCKED
    ) h
),
rescued AS (
    UPDATE {table} e SET outbox_seq = h.seq, outbox_deliveries = (
        SELECT CASE WHEN {status} = 0 AND x.status <> 0 THEN {include:deliveries/reset} ELSE e.outbox_deliveries END
        FROM (SELECT {include:deliveries/summed} AS status FROM (SELECT e.outbox_deliveries AS deliveries) x) x)
    FROM hidden h WHERE e.ctid = h.tid
    RETURNING {partition} AS partition, e.outbox_seq AS seq, {identity} AS identity, {status} AS status
),
noticed AS (
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT r.partition, r.seq, r.identity FROM rescued r WHERE r.status <> 0
)
SELECT count(*) FROM rescued r WHERE r.status = 0
