-- Looks at up to :limit unread numbers, which lie from :firsts to :lasts, in their order. If one of the transactions
-- :long_ids has ended in this snapshot, it only says so.
-- Returns that, the pauses, the numbers that it saw, and references to our pending rows that have no entry.
WITH long AS MATERIALIZED (
    SELECT coalesce(bool_or(txid_visible_in_snapshot(t.id, txid_current_snapshot())), false) AS has_ended
    FROM unnest(:long_ids::bigint[]) AS t (id)
)
SELECT (SELECT l.has_ended FROM long l WHERE {include:marked/sees_all}),
       (SELECT string_agg(convert_to(p.destination, 'UTF8') || decode('00', 'hex'), '') FROM {own:pauses} p),
       string_agg(int8send(r.seq), ''), string_agg(r.reference, '')
FROM (
    SELECT r.* FROM ROWS FROM (unnest(:firsts::bigint[]), unnest(:lasts::bigint[])) AS unread (first, last)
    CROSS JOIN LATERAL (
        SELECT e.outbox_seq AS seq,
               CASE WHEN {is_pending} AND {partition} = ANY ({include:marked/leased})
                         -- Mostly no unread number has an entry, and none need be sought.
                         AND ((SELECT w.seq FROM {waiting} w WHERE w.seq >= (:firsts::bigint[])[1]
                               ORDER BY w.seq LIMIT 1) IS NULL OR NOT {include:waiting/has_entry})
                    THEN {include:marked/reference} END AS reference
        FROM {table} e WHERE e.outbox_seq >= unread.first AND e.outbox_seq <= least(unread.last, {MAX_SEQ} - 1)
        ORDER BY e.outbox_seq OFFSET 0
    ) r
    WHERE NOT (SELECT l.has_ended FROM long l)
    LIMIT :limit::bigint
) r
