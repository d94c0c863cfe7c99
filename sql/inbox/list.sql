-- The inbox's newest messages, as a JSON array. Each branch reads one index.
-- $1 the limit, $2 events' ids, $3 a status, $4 a regular expression for the event type, $5 a correlation id,
-- $6 since, $7 until. All but the first may be NULL.
WITH by_id AS MATERIALIZED (
    SELECT * FROM inbox_messages WHERE status = 'accepted' AND id = ANY ($2::text[])
    UNION ALL
    SELECT * FROM inbox_messages WHERE status = 'conflict' AND id = ANY ($2)
), wanted AS (
    SELECT status, coalesce($6::timestamptz, '-infinity') AS since, coalesce($7::timestamptz, 'infinity') AS until
    FROM unnest(ARRAY['accepted', 'conflict', 'recorded']) AS status
    WHERE status = coalesce($3::text, status) AND (status = 'recorded' OR coalesce($4::text, $5::text) IS NULL)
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
                      AND ($4 IS NULL OR m.event_type ~ $4) AND ($5 IS NULL OR m.correlation_id = $5)
                    ORDER BY m.received_at DESC LIMIT $1::bigint) newest
      WHERE coalesce(cardinality($2), 0) = 0
      ORDER BY received_at DESC LIMIT $1) m
