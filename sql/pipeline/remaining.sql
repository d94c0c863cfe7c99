-- What `run --drain` still waits for: a number that changes with progress in the hot lane (NULL if that is empty),
-- the same for due rows in other lanes, why the first of those waits, a failed row's error, and whether all is paused.
WITH waiting AS MATERIALIZED (
    SELECT l.destination, l.cause, r.seq, r.attempts
    FROM {own:lanes} l
    CROSS JOIN LATERAL (
        SELECT e.outbox_seq AS seq, coalesce({retry_count}, 0) AS attempts FROM {table} e
        WHERE e.outbox_lane = l.id AND {partition} = l.partition AND {status} + 0 = 0 AND l.id > 0
        ORDER BY e.outbox_seq LIMIT 1
    ) r
    WHERE l.partition >= 0
    LIMIT 1000
)
SELECT (SELECT sum(least(
            (SELECT e.outbox_seq FROM {table} e
             WHERE e.outbox_lane = {HOT} AND {partition} = p.partition AND e.outbox_seq > p.watermark
               AND {status} + 0 = 0
             ORDER BY e.outbox_seq LIMIT 1),
            (SELECT e.outbox_seq FROM {table} e
             WHERE e.outbox_lane = {DELAYED} AND {partition} = p.partition AND {deliver_at} <= now()
               AND {status} + 0 = 0
             ORDER BY {deliver_at} LIMIT 1)) % 1000000007)
        FROM {own:partitions} p WHERE p.partition >= 0),
       (SELECT sum(w.seq % 1000000007 + w.attempts) FROM waiting w),
       (SELECT w.destination || ': ' || coalesce(w.cause, 'it is slow') FROM waiting w ORDER BY w.cause LIMIT 1),
       (SELECT {id}::text || ': ' || coalesce({error_message}, '') FROM {table} e
        WHERE e.outbox_lane = {FAILED} AND e.published_topic IS NOT NULL LIMIT 1),
       EXISTS (SELECT FROM {own:pauses} p WHERE p.destination = '')
