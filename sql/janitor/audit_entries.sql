-- Looks at up to :limit entries above the number :after, and leaves a notice for each that does not fit its row, or
-- begins a stream and will never be due. Returns the number to go on after, or NULL at the end.
WITH entries AS MATERIALIZED (
    SELECT w.* FROM {waiting} w WHERE w.seq > :after::bigint ORDER BY w.seq LIMIT :limit::bigint
),
noticed AS (
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT w.partition, w.seq, w.identity FROM entries w
    WHERE w.xid = 0 AND (
        (SELECT {include:deliveries/status} FROM {table} e WHERE {same_event} AND {partition} = w.partition LIMIT 1)
            IS DISTINCT FROM CASE w.state WHEN 'holding' THEN 2 WHEN 'failed' THEN 2 WHEN 'cancelled' THEN 3
                                          WHEN 'dead-lettered' THEN 1 ELSE 0 END
        OR (w.state = 'waiting' AND w.due_at IS NULL AND (
            SELECT o.place FROM {waiting} o WHERE o.partition = w.partition AND o.stream = w.stream AND o.place < w.place
            ORDER BY o.place DESC LIMIT 1) IS NULL))
    ON CONFLICT DO NOTHING
)
SELECT max(w.seq) FROM entries w HAVING count(*) = :limit AND {include:marked/sees_all}
