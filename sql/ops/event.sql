-- The event with the one id in :ids, and why it waits.
SELECT {include:ops/summary},
       {include:batches/locked_by} AS locked_by, {include:batches/locked_until} AS locked_until,
       e.published_topic IS NOT NULL AS attempted, {include:ops/in_flight} AS in_flight,
       coalesce(q.cause, (SELECT w.cause FROM {include:waiting/first_attempts} AND q.due_at = '-infinity'
                          ORDER BY w.due_at, w.seq LIMIT 1)) AS waits_for,
       CASE WHEN q.due_at > now() THEN q.due_at END AS retry_at, {include:ops/holder} AS held_by
FROM {events} e LEFT JOIN LATERAL ({include:ops/stream_head}) q ON true
WHERE {id} = ANY (:ids)
