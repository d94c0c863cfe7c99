-- The inbox's newest messages, as a JSON array. Each branch reads one index.
-- $1 the limit, $2 events' ids, $3 a status, $4 a regular expression for the event type, $5 a correlation id,
-- $6 since, $7 until. All but the first may be NULL.
WITH matching AS NOT MATERIALIZED (
    SELECT * FROM inbox_messages
    WHERE status = coalesce($3::text, status)
      AND ($4::text IS NULL OR event_type ~ $4)
      AND ($5::text IS NULL OR correlation_id = $5)
      AND received_at >= coalesce($6::timestamptz, '-infinity')
      AND received_at < coalesce($7::timestamptz, 'infinity'))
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
FROM (SELECT * FROM matching WHERE status = 'accepted' AND id = ANY ($2::text[])
      UNION ALL
      SELECT * FROM matching WHERE status = 'conflict' AND id = ANY ($2)
      UNION ALL
      SELECT newest.*
      FROM unnest(ARRAY['accepted', 'conflict', 'recorded']) AS s (status),
           LATERAL (SELECT * FROM matching m WHERE m.status = s.status
                    ORDER BY m.received_at DESC LIMIT $1::bigint) newest
      WHERE coalesce(cardinality($2), 0) = 0 AND s.status = coalesce($3, s.status)
        AND (s.status = 'recorded' OR coalesce($4, $5) IS NULL)
      ORDER BY received_at DESC LIMIT $1) m
