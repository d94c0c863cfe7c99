-- The event types and topics of pending rows: of the next new ones, of the next delayed ones, and of the first that
-- waits for each destination.
WITH RECURSIVE wanted AS (SELECT p.partition FROM {own:partitions} p WHERE p.partition >= 0),
{include:waiting/queues}
SELECT DISTINCT k.* FROM (
    (SELECT r.* FROM ({include:ops/unread}) u CROSS JOIN LATERAL (
         SELECT coalesce({event_type}::text, ''), {topic}::text FROM {events} e
         WHERE e.outbox_seq > u.after AND e.outbox_seq <= u.upto AND {is_pending} ORDER BY e.outbox_seq OFFSET 0) r
     LIMIT 16000)
    UNION ALL
    SELECT r.* FROM (
        SELECT w.* FROM wanted p CROSS JOIN LATERAL (
            SELECT w.seq, w.identity FROM {include:waiting/delayed} ORDER BY w.destination, w.due_at LIMIT 1000) w
        UNION ALL
        SELECT w.* FROM queues q CROSS JOIN LATERAL (
            SELECT w.seq, w.identity FROM {waiting} w
            WHERE w.partition = q.partition AND w.destination = q.destination AND w.due_at IS NOT NULL
            ORDER BY w.due_at LIMIT 1) w
        UNION ALL
        (SELECT w.seq, w.identity FROM {waiting} w WHERE w.state = 'waiting' ORDER BY w.seq LIMIT 10000)
    ) w CROSS JOIN LATERAL (SELECT coalesce({event_type}::text, ''), {topic}::text FROM {table} e
                            WHERE {same_event} AND {is_pending} LIMIT 1) r
) k
