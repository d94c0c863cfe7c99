-- The inbox's newest messages, as a JSON array. Each branch reads one index.
-- :event_type is a regular expression. Every parameter but :limit may be NULL.
WITH by_id AS MATERIALIZED (
    SELECT * FROM inbox_messages WHERE status = 'accepted' AND id = ANY (:ids::text[])
    UNION ALL
    SELECT * FROM inbox_messages WHERE status = 'conflict' AND id = ANY (:ids)
), wanted AS (
    SELECT status, coalesce(:since::timestamptz, '-infinity') AS since, coalesce(:until::timestamptz, 'infinity') AS until
    FROM unnest(ARRAY['accepted', 'conflict', 'recorded']) AS status
    WHERE status = coalesce(:status::text, status) AND (status = 'recorded' OR coalesce(:event_type::text, :correlation_id::text) IS NULL)
)
SELECT coalesce(json_agg(json_build_object(
           'status', m.status,
           'received_at', to_char(m.received_at, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'),
           'consumer', m.consumer,
           'source', m.source,
           'id', m.id,
           'event_type', m.event_type,
           'correlation_id', m.correlation_id,
           'body', substr(m.body, 1, 2000),
           'body_cut', coalesce(substr(m.body, 2001, 1) <> '', false)) ORDER BY m.received_at DESC), '[]')
FROM (SELECT m.* FROM wanted w
      JOIN by_id m ON m.status = w.status AND m.received_at >= w.since AND m.received_at < w.until
      UNION ALL
      SELECT newest.* FROM wanted w,
           LATERAL (SELECT * FROM inbox_messages m
                    WHERE m.status = w.status AND m.received_at >= w.since AND m.received_at < w.until
                      AND (:event_type IS NULL OR m.event_type ~ :event_type) AND (:correlation_id IS NULL OR m.correlation_id = :correlation_id)
                    ORDER BY m.received_at DESC LIMIT :limit::bigint) newest
      WHERE coalesce(cardinality(:ids), 0) = 0
      ORDER BY received_at DESC LIMIT :limit) m
