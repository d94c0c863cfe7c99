-- The columns that describe e in a list.
{id}::text AS id, {include:ops/status_name}[{status} + 1] AS status, {include:ops/holder} IS NOT NULL AS held,
left({event_type}::text, 2000) AS event_type, left({key}, 2000) AS key,
left({include:ops/destination}, 2000) AS destination,
left({correlation_id}, 2000) AS correlation_id,
{created_at}::timestamptz AS created_at, {deliver_at}::timestamptz AS deliver_at,
{processed_at}::timestamptz AS processed_at, coalesce({retry_count}, 0)::int AS attempts,
substring(left({error_message}::text, 2000) FROM {include:ops/without_response}) AS error,
e.published_partition AS partition, e.published_offset AS offset
