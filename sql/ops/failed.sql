-- Up to 4,000 of the latest failed rows. One that has just failed may have only a notice.
-- The index of states is partial, and is only used for a state that is no constant if its condition is repeated.
SELECT r.* FROM (
    SELECT DISTINCT w.seq, w.identity FROM unnest(ARRAY['holding', 'failed', 'changed']) AS s (state)
    CROSS JOIN LATERAL (SELECT w.seq, w.identity FROM {waiting} w WHERE w.state = s.state AND w.state > ''
                        ORDER BY w.seq DESC LIMIT 4000) w
    ORDER BY w.seq DESC
) w
CROSS JOIN LATERAL (
    SELECT {id}::text AS id, e.published_topic AS destination, {created_at}::timestamptz AS created_at,
           substring(left({error_message}::text, 2000) FROM {include:ops/without_response}) AS error
    FROM {table} e WHERE {same_event} AND {status} + 0 = 2 LIMIT 1
) r
LIMIT 4000
