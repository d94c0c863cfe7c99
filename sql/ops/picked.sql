-- The CTEs that a change begins with. They lock the rows that it may change, and record it. It waits for no row,
-- and so cannot deadlock with a worker over two. The record outlives the event, so it takes no HTTP response.
-- :statuses has a bit for each status that may change.
seen AS MATERIALIZED (
    SELECT {id} AS id, {status}::int AS status FROM {table} e WHERE {id} = ANY (:ids)
),
locked AS MATERIALIZED (
    SELECT {id} AS id, e.outbox_seq AS seq, {created_at} AS created_at, {status}::int AS status,
           {include:ops/in_flight} AS in_flight, {locked_until} IS NOT NULL AS was_leased,
           {include:ops/holder} IS NOT NULL OR ({deliver_at} > now()) IS TRUE AS is_waiting,
           {retry_count} AS attempts, substring({error_message}::text FROM {include:ops/without_response}) AS error,
           e.published_topic, e.published_partition, e.published_offset
    FROM {table} e WHERE {id} = ANY (:ids)
    FOR NO KEY UPDATE SKIP LOCKED
),
picked AS MATERIALIZED (
    SELECT k.* FROM locked k WHERE (:statuses::int >> k.status) & 1 = 1 AND NOT k.in_flight AND NOT :dry_run::boolean
    ORDER BY k.seq, k.created_at
),
recorded AS (
    INSERT INTO {own:changes} (action, changed_by, reason, event_id, destination, old_status, old_attempts,
                               old_error, old_partition, old_offset)
    SELECT :action::text, :author::text, :reason::text, x.id::text, x.published_topic, x.status, x.attempts, x.error,
           x.published_partition, x.published_offset
    FROM picked x
),
{include:ops/expire_changes}
