-- The rows of the CTE `chosen`, in their order, with only what routes read of those over :max_event_bytes.
-- LIMIT can only count rows, so to bound the bytes a row counts once more against :pieces for each :piece_bytes.
-- The usual value of a column is sent as NULL, which costs nothing.
SELECT r.reference, nullif(r.attempts, 0) AS attempts, nullif(r.is_foreign, false) AS is_foreign, r.created_at,
       r.deliver_at, nullif(r.deliver_at > now(), false) AS is_delayed, r.id, r.event_type, nullif(r.topic, '') AS topic,
       r.transaction, r.error, r.deliveries,
       CASE WHEN r.size <= :max_event_bytes THEN r.key ELSE left(r.key, :key_bytes::int) END AS key,
       CASE WHEN r.size > :max_event_bytes AND octet_length(r.headers) > :key_bytes THEN '"unreadable: the headers are too large"'
            ELSE r.headers END AS headers,
       CASE WHEN r.size <= :max_event_bytes THEN r.payload END AS payload,
       CASE WHEN r.size <= :max_event_bytes THEN r.payload_bytes END AS payload_bytes,
       nullif({payload_is_json}, true) AS is_json, CASE WHEN r.size > :max_event_bytes THEN r.size END AS oversize
FROM (
    SELECT r.*, sized.size,
           generate_series(0, CASE WHEN sized.size <= :max_event_bytes THEN sized.size / :piece_bytes::bigint
                                   ELSE 0 END) AS piece
    FROM chosen r
    CROSS JOIN LATERAL (
        SELECT coalesce(r.huge, octet_length(r.payload_bytes), octet_length(r.payload), 0)::bigint
               + coalesce(octet_length(r.key), 0) + coalesce(octet_length(r.headers), 0) AS size
    ) sized
    LIMIT :pieces::bigint
) r
WHERE r.piece = 0
