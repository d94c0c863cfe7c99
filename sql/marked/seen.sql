-- The CTEs that a scan begins with. They look at up to :limit unread numbers, which lie from :firsts to :lasts, in their
-- order. If one of the transactions :long_ids has ended in this snapshot, they look at none, and `numbers` is NULL.
-- With a :span, it has only the last of so many numbers.
unread (first, last) AS NOT MATERIALIZED (SELECT unnest(:firsts::bigint[]), unnest(:lasts::bigint[])),
seen AS MATERIALIZED (
    SELECT CASE WHEN true <> ALL (ARRAY(SELECT txid_visible_in_snapshot(unnest(:long_ids::bigint[]), txid_current_snapshot())))
    THEN CASE WHEN :span::bigint > 0 THEN ARRAY[(:firsts)[1] + :span - 1] ELSE ARRAY(
        SELECT r.seq FROM unread u CROSS JOIN LATERAL (
            SELECT e.outbox_seq AS seq FROM {rows} e
            WHERE e.outbox_seq >= u.first AND e.outbox_seq <= least(u.last, {MAX_SEQ} - 1)
            ORDER BY e.outbox_seq LIMIT :limit::bigint
        ) r
        LIMIT :limit
    ) END END AS numbers
)
