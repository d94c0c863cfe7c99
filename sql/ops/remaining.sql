-- What `run --drain` still waits for: a number that changes with progress among the new events (NULL if there are
-- none), the same for the waiting ones, why one of those waits, a failed row's error, and whether all is paused.
WITH waiting AS MATERIALIZED (
    SELECT d.seq, 0 AS attempts, 'a delayed event' AS destination, d.cause FROM ({include:waiting/locked_delayed}) d
    UNION ALL
    SELECT w.seq, r.attempts, w.destination,
           coalesce(w.cause, (SELECT h.cause FROM {waiting} h WHERE h.partition = w.partition AND h.stream = w.stream
                              ORDER BY h.place LIMIT 1)) AS cause
    FROM (SELECT w.* FROM {waiting} w WHERE w.state = 'waiting' ORDER BY w.seq OFFSET 0) w
    CROSS JOIN LATERAL (SELECT coalesce((e.outbox_deliveries -> w.branch -> 'attempts')::int, {retry_count}, 0) AS attempts
                        FROM {table} e WHERE {same_event} AND {include:deliveries/status} = 0 LIMIT 1) r
    LIMIT 1000
),
ready AS (
    (SELECT r.seq FROM ({include:ops/unread}) u CROSS JOIN LATERAL (
         SELECT e.outbox_seq AS seq FROM {events} e
         WHERE e.outbox_seq > u.after AND e.outbox_seq <= u.upto AND ({include:ops/is_new} OR {include:ops/has_new_branch})
         ORDER BY e.outbox_seq LIMIT 1) r)
    UNION ALL
    -- Notices, and delayed events that are due.
    SELECT r.seq FROM {own:partitions} p CROSS JOIN LATERAL (
        SELECT w.seq FROM {waiting} w WHERE w.partition = p.partition AND w.destination IS NULL AND w.due_at <= now()
        AND w.cause IS NULL ORDER BY w.destination, w.due_at, w.seq LIMIT 1) r
    WHERE p.partition >= 0
)
SELECT (SELECT sum(r.seq % 1000000007) FROM ready r), (SELECT sum(w.seq % 1000000007 + w.attempts) FROM waiting w),
       (SELECT w.destination || ': ' || coalesce(w.cause, 'it is slow') FROM waiting w ORDER BY w.cause LIMIT 1),
       (SELECT f.id || ': ' || coalesce(f.error, '') FROM ({include:ops/failed}) f
        WHERE f.destination IS NOT NULL LIMIT 1),
       EXISTS (SELECT FROM {own:pauses} p WHERE p.destination = '')
