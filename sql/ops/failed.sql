-- Up to 4,000 of the latest failures, each of an event for one destination. One that is new may have only a notice.
SELECT r.* FROM (
    SELECT DISTINCT w.seq, w.identity FROM unnest(ARRAY['holding', 'failed', 'changed']) AS s (state)
    CROSS JOIN LATERAL (SELECT w.seq, w.identity FROM {include:ops/in_state} ORDER BY w.seq DESC LIMIT 4000) w
    ORDER BY w.seq DESC
) w
CROSS JOIN LATERAL (
    SELECT {id}::text AS id, coalesce(b.key, e.published_topic) AS destination, {created_at}::timestamptz AS created_at,
           substring(left(coalesce(b.value ->> 'error', {error_message}::text), 2000)
                     FROM {include:ops/without_response}) AS error
    FROM {table} e LEFT JOIN LATERAL jsonb_each(e.outbox_deliveries) b ON b.value -> 'status' = '2'
    WHERE {same_event} AND {status} + 0 = 2 OFFSET 0
) r
LIMIT 4000
