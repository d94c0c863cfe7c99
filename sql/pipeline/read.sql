-- Runs a read's scans in turn. It locks nothing, so a client that freezes over the rows blocks nobody.
-- $1 partitions, $2 tokens, $3 lanes, $4 after, $5 upto, $6 limits; $7 the seqs to leave out;
-- $8 the most rows in all; $9 the largest event to fetch; $10 the pauses that the instance knows of.
-- A row counts once more against $8 for each $11 bytes, which bounds the bytes: LIMIT can only count rows.
-- The usual value of a column is sent as NULL, which costs nothing.
SELECT r.n::int, r.seq, r.version, nullif(r.status, 0), nullif(r.attempts, 0),
       nullif(r.is_foreign OR EXISTS (SELECT FROM {own:pauses} p WHERE p.destination <> ALL ($10::text[])), false),
       r.created_at, r.deliver_at, CASE WHEN r.deliver_at > now() THEN now() END,
       CASE WHEN r.size > $9::bigint THEN r.size END, nullif(r.extra, 0),
       r.id, r.event_type, nullif(r.topic, ''), r.transaction,
       CASE WHEN r.size <= $9 THEN r.key ELSE left(r.key, 65536) END,
       CASE WHEN r.size <= $9 THEN r.headers END,
       CASE WHEN r.size <= $9 THEN r.payload END,
       CASE WHEN r.size <= $9 THEN r.payload_bytes END,
       nullif({payload_is_json}, true)
FROM (
    SELECT s.n, r.*, size, extra, generate_series(0, extra) AS piece
    FROM ROWS FROM (unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]),
                    unnest($5::bigint[]), unnest($6::bigint[]))
         WITH ORDINALITY AS s (partition, token, lane, after, upto, most, n)
    CROSS JOIN LATERAL (
        SELECT e.outbox_seq AS seq, {include:pipeline/version} AS version, {status}::int AS status,
               coalesce({retry_count}, 0)::int AS attempts,
               {include:pipeline/foreign} AS is_foreign,
               {created_at}::timestamptz AS created_at, {deliver_at}::timestamptz AS deliver_at,
               {id}::text AS id, coalesce({event_type}::text, '') AS event_type, {topic}::text AS topic,
               e.outbox_transaction AS transaction, {key} AS key, nullif({headers}::text, '{}') AS headers,
               {payload_bytes} AS payload_bytes,
               -- Text is never under an eighth of what is stored, so a giant need not be unpacked.
               CASE WHEN {payload_bytes} IS NULL AND pg_column_size({payload}) > 8 * $9::bigint + 64
                    THEN pg_column_size({payload}) END AS huge,
               CASE WHEN {payload_bytes} IS NULL AND pg_column_size({payload}) <= 8 * $9 + 64
                    THEN {payload}::text END AS payload
        FROM {table} e
        WHERE e.outbox_lane = s.lane AND {partition} = s.partition
          AND e.outbox_seq > s.after AND e.outbox_seq <= s.upto
          AND (s.lane <> {HOT} OR {status} + 0 IN (0, 2))
          AND e.outbox_seq NOT IN (SELECT unnest($7::bigint[]))
          AND EXISTS (SELECT FROM {own:leases} l WHERE l.partition = s.partition AND l.token = s.token)
        ORDER BY e.outbox_seq
        LIMIT s.most
    ) r
    CROSS JOIN LATERAL (
        SELECT coalesce(r.huge, octet_length(r.payload_bytes), octet_length(r.payload), 0)::bigint
               + coalesce(octet_length(r.key), 0) + coalesce(octet_length(r.headers), 0) AS size
    ) sized
    CROSS JOIN LATERAL (SELECT CASE WHEN size <= $9 THEN size / $11::bigint ELSE 0 END AS extra) weighed
    LIMIT $8::bigint
) r
WHERE r.piece = 0 AND {include:pipeline/sees_all}
