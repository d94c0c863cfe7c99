-- The event with the one id in :ids, and why it waits.
SELECT {include:ops/summary},
       {locked_by}::text AS locked_by, {locked_until}::timestamptz AS locked_until,
       e.published_topic IS NOT NULL AS attempted, {include:ops/in_flight} AS in_flight,
       substring(l.cause FROM {include:ops/without_response}) AS waits_for,
       CASE WHEN l.held_by IS NULL AND l.retry_at > now() AND isfinite(l.retry_at) THEN l.retry_at END AS retry_at,
       {include:ops/holder_id} AS held_by
FROM {table} e
LEFT JOIN {own:lanes} l ON e.outbox_lane > 0 AND l.partition = {partition} AND l.id = e.outbox_lane
WHERE {id} = ANY (:ids)
