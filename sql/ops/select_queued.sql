-- CTEs that end in `queued`: rows that match and are new or named by the waiting table, among them the first :limit with
-- numbers above :after_seq. One may be found in several ways.
--
-- Held events are found from their holds while those streams are short, and otherwise among all that wait.
held AS MATERIALIZED (
    SELECT w.* FROM (SELECT w.partition, w.stream FROM {waiting} w WHERE w.state = 'holding' ORDER BY w.seq OFFSET 0) h
    CROSS JOIN LATERAL (SELECT w.seq, w.identity FROM {waiting} w WHERE w.partition = h.partition AND w.stream = h.stream
                        ORDER BY w.place OFFSET 0) w
    WHERE :only::text = 'held' LIMIT 10000
),
states AS MATERIALIZED (
    SELECT s.state
    FROM (VALUES ('waiting', 1), ('delayed', 1), ('holding', 4), ('failed', 4), ('cancelled', 8), ('dead-lettered', 0),
                 ('changed', 13), ('rerouted', 13)) AS s (state, statuses)
    WHERE CASE WHEN :only IS NULL THEN s.statuses & :statuses::int <> 0
               WHEN :only = 'held' THEN s.state = CASE (SELECT count(*) FROM held) WHEN 10000 THEN 'waiting' END
               ELSE s.state IN (:only, 'changed', 'rerouted') END
    UNION ALL
    SELECT 'held' WHERE (SELECT count(*) FROM held) BETWEEN 1 AND 9999
),
queued AS MATERIALIZED (
    (SELECT r.* FROM ({include:ops/unread}) u CROSS JOIN LATERAL (
         SELECT {include:ops/found} FROM {events} e
         WHERE e.outbox_seq > greatest(u.after, :after_seq) AND e.outbox_seq <= u.upto AND {include:ops/matches}
         ORDER BY e.outbox_seq OFFSET 0) r
     WHERE :access_path = 'queues' AND :statuses & 1 = 1 AND coalesce(:only, 'delayed') = 'delayed'
     LIMIT :limit)
    UNION
    SELECT r.* FROM states s CROSS JOIN LATERAL (
        SELECT r.* FROM (
            (SELECT DISTINCT ON (w.seq) w.seq, w.identity FROM {include:ops/in_state} AND w.seq > :after_seq
             ORDER BY w.seq)
            UNION ALL
            (SELECT DISTINCT h.seq, h.identity FROM held h WHERE s.state = 'held' AND h.seq > :after_seq ORDER BY h.seq)
            OFFSET 0
        ) w
        CROSS JOIN LATERAL (
            SELECT {include:ops/found} FROM {table} e WHERE {same_event} AND {include:ops/matches}
              AND (:only IS DISTINCT FROM 'held' OR {include:ops/holder} IS NOT NULL) OFFSET 0) r
        LIMIT :limit
    ) r
    WHERE :access_path = 'queues'
)
