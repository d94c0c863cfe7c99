-- The rows at :tids, in page order, without the content of those over :max_event_bytes.
-- LIMIT can only count rows, so to bound the bytes a row counts once more against :limit for each :piece_bytes.
-- The usual value of a column is sent as NULL, which costs nothing.
SELECT r.version, nullif(r.attempts, 0), nullif(r.is_foreign, false), r.created_at, r.deliver_at,
       nullif(r.deliver_at > now(), false), r.id, r.event_type, nullif(r.topic, ''), r.transaction,
       CASE WHEN r.size <= :max_event_bytes::bigint THEN r.key ELSE left(r.key, :key_bytes::int) END,
       CASE WHEN r.size <= :max_event_bytes THEN r.headers END,
       CASE WHEN r.size <= :max_event_bytes THEN r.payload END,
       CASE WHEN r.size <= :max_event_bytes THEN r.payload_bytes END,
       nullif({payload_is_json}, true), CASE WHEN r.size > :max_event_bytes THEN r.size END
FROM (
    SELECT r.*, sized.size,
           generate_series(0, CASE WHEN sized.size <= :max_event_bytes THEN sized.size / :piece_bytes::bigint
                                   ELSE 0 END) AS piece
    FROM (
        SELECT {include:marked/state}, {id}::text AS id, coalesce({event_type}::text, '') AS event_type,
               {topic}::text AS topic, e.outbox_transaction AS transaction, {key} AS key,
               nullif({headers}::text, '{}') AS headers, {payload_bytes} AS payload_bytes,
               -- Text is never under an eighth of what is stored, so a giant need not be unpacked.
               CASE WHEN {payload_bytes} IS NULL AND pg_column_size({payload}) > 8 * :max_event_bytes + 64
                    THEN pg_column_size({payload}) END AS huge,
               CASE WHEN {payload_bytes} IS NULL AND pg_column_size({payload}) <= 8 * :max_event_bytes + 64
                    THEN {payload}::text END AS payload
        FROM {table} e WHERE e.ctid = ANY (:tids::tid[]) OFFSET 0
    ) r
    CROSS JOIN LATERAL (
        SELECT coalesce(r.huge, octet_length(r.payload_bytes), octet_length(r.payload), 0)::bigint
               + coalesce(octet_length(r.key), 0) + coalesce(octet_length(r.headers), 0) AS size
    ) sized
    LIMIT :limit::bigint
) r
WHERE r.piece = 0
