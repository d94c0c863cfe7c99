-- Deletes the receipts of some buckets from :bucket on, that lie below every row of a segment and have no event that a
-- relay may have in memory: one that is unread, or has an entry.
-- Returns the bucket to go on with, or NULL at the end.
WITH step AS MATERIALIZED (
    SELECT b.needed, (SELECT r.bucket FROM {own:receipts} r WHERE r.bucket >= :bucket::bigint AND r.bucket < b.needed
                      ORDER BY r.bucket OFFSET 5000 LIMIT 1) AS last, set_config('synchronous_commit', 'off', true)
    FROM (SELECT least((SELECT e.outbox_seq FROM {named_table} e ORDER BY 1 LIMIT 1), lower({include:janitor/unread}))
                 >> {BUCKET_BITS} AS needed OFFSET 0) b
),
forgotten AS (
    DELETE FROM {own:receipts} r WHERE r.bucket >= :bucket AND r.bucket <= (SELECT coalesce(s.last, s.needed - 1) FROM step s)
    AND (SELECT w.seq FROM {waiting} w WHERE w.seq >= r.bucket << {BUCKET_BITS} AND w.seq < (r.bucket + 1) << {BUCKET_BITS}
         ORDER BY w.seq LIMIT 1) IS NULL
)
SELECT s.last + 1 FROM step s
