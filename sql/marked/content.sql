-- The columns of e that marked/bounded.sql reads.
{include:marked/state}, {id}::text AS id, coalesce({event_type}::text, '') AS event_type,
{topic}::text AS topic, {include:marked/transaction} AS transaction, {key} AS key,
nullif({headers}::text, '{}') AS headers, {payload_bytes} AS payload_bytes,
CASE WHEN {retry_count} > 0 THEN left({error_message}::text, 2000) END AS error, e.outbox_deliveries::text AS deliveries,
-- Text is never under an eighth of what is stored, so a giant need not be unpacked.
CASE WHEN {payload_bytes} IS NULL AND pg_column_size({payload}) > 8 * :max_event_bytes::bigint + 64
     THEN pg_column_size({payload}) END AS huge,
CASE WHEN {payload_bytes} IS NULL AND pg_column_size({payload}) <= 8 * :max_event_bytes + 64
     THEN {payload}::text END AS payload
