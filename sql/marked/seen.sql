-- The CTEs that a scan begins with. They look at up to :limit unread numbers, which lie from :firsts to :lasts, in their
-- order. If one of the transactions :long_ids has ended in this snapshot, they look at none.
long AS MATERIALIZED (
    SELECT coalesce(bool_or(txid_visible_in_snapshot(t.id, txid_current_snapshot())), false) AS has_ended
    FROM unnest(:long_ids::bigint[]) AS t (id)
),
unread (first, last) AS NOT MATERIALIZED (SELECT unnest(:firsts::bigint[]), unnest(:lasts::bigint[])),
seen AS MATERIALIZED (
    SELECT string_agg(int8send(r.seq), '') AS numbers, max(r.seq) AS last FROM (
        SELECT r.seq FROM unread u CROSS JOIN LATERAL (
            SELECT e.outbox_seq AS seq FROM {rows} e
            WHERE e.outbox_seq >= u.first AND e.outbox_seq <= least(u.last, {MAX_SEQ} - 1)
            ORDER BY e.outbox_seq LIMIT :limit::bigint
        ) r
        WHERE NOT (SELECT l.has_ended FROM long l)
        LIMIT :limit
    ) r
)
