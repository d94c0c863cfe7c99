-- What a change must know of e.
{id} AS id, e.outbox_seq AS seq, {identity} AS identity,
{created_at}::timestamptz AS created_at, {status}::int AS status,
{include:ops/obstacle} AS obstacle, {include:batches/locked_until} IS NOT NULL AS was_leased,
{include:ops/holder} IS NOT NULL OR ({deliver_at} > now()) IS TRUE AS is_waiting,
{retry_count} AS attempts, substring({error_message}::text FROM {include:ops/without_response}) AS error,
e.published_topic, e.published_partition, e.published_offset
