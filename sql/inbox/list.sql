-- The inbox's newest messages that follow the cursor, as a JSON array. Each branch reads one index.
-- :event_type is a regular expression. The filters may be NULL.
WITH by_id AS MATERIALIZED (
    SELECT * FROM inbox_messages WHERE status = 'accepted' AND id = ANY (:ids::text[])
    UNION ALL
    SELECT * FROM inbox_messages WHERE status = 'conflict' AND id = ANY (:ids)
), wanted AS (
    SELECT status, coalesce(:since::timestamptz, '-infinity') AS since, coalesce(:until::timestamptz, 'infinity') AS until
    FROM unnest(ARRAY['accepted', 'conflict', 'recorded']) AS status
    WHERE status = coalesce(:status::text, status) AND (status = 'recorded' OR coalesce(:event_type::text, :correlation_id::text) IS NULL)
      AND (status <> 'recorded' OR :consumer::text IS NULL)
), notes AS (
    SELECT 'The inbox keeps only the SHA-256 of an accepted message, so that it holds no second copy of the data.' AS accepted,
           'It is a tombstone, which has no body.' AS tombstone, 'It was recorded without a body.' AS recorded
)
SELECT coalesce(json_agg(json_build_object(
           'seq', m.inbox_seq,
           'status', m.status,
           'received_at', to_char(m.received_at, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'),
           'consumer', m.consumer,
           'source', m.source,
           'id', m.id,
           'event_type', m.event_type,
           'correlation_id', m.correlation_id,
           'body', substr(m.body, 1, 2000),
           'body_cut', coalesce(substr(m.body, 2001, 1) <> '', false),
           'body_note', CASE WHEN m.body IS NOT NULL THEN NULL WHEN m.content_hash = '' THEN n.tombstone
                             WHEN m.status = 'accepted' THEN n.accepted ELSE n.recorded END,
           'content_hash', encode(m.content_hash, 'hex'),
           'accepted', (
               SELECT json_build_object('received_at', to_char(a.received_at, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'),
                                        'content_hash', encode(a.content_hash, 'hex'),
                                        'body_note', CASE a.content_hash WHEN '' THEN n.tombstone ELSE n.accepted END)
               FROM inbox_messages a WHERE m.status = 'conflict' AND a.status = 'accepted'
                 AND (a.id, a.source, a.consumer) = (m.id, m.source, m.consumer))
       ) ORDER BY m.received_at DESC, m.inbox_seq DESC), '[]')
FROM (SELECT m.* FROM wanted w
      JOIN by_id m ON m.status = w.status AND m.received_at >= w.since AND m.received_at < w.until
      WHERE (:consumer IS NULL OR m.consumer = :consumer)
        AND (m.received_at, m.inbox_seq + 0) < (:after_at::timestamptz, :after_seq::bigint)
      UNION ALL
      SELECT newest.* FROM wanted w,
           LATERAL (SELECT * FROM inbox_messages m
                    WHERE m.status = w.status AND m.received_at >= w.since AND m.received_at < w.until
                      AND (m.received_at, m.inbox_seq + 0) < (:after_at, :after_seq) AND m.received_at <= :after_at
                      AND (:event_type IS NULL OR m.event_type ~ :event_type) AND (:correlation_id IS NULL OR m.correlation_id = :correlation_id)
                      AND (:consumer IS NULL OR m.consumer = :consumer)
                    ORDER BY m.received_at DESC FETCH FIRST (:limit::bigint) ROWS WITH TIES) newest
      WHERE coalesce(cardinality(:ids), 0) = 0
      ORDER BY received_at DESC, inbox_seq DESC LIMIT :limit) m, notes n
