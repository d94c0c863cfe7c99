-- Deletes the batch leases of some buckets from :bucket on, where none can name a pending event: each of those is unread,
-- or has an entry. Returns the bucket to go on with, or NULL at the end.
WITH step AS MATERIALIZED (
    SELECT (SELECT b.bucket FROM {own:batches} b WHERE b.bucket >= :bucket::bigint ORDER BY b.bucket OFFSET 5000 LIMIT 1) AS last,
           {include:janitor/unread} AS unread, set_config('synchronous_commit', 'off', true)
),
forgotten AS (
    DELETE FROM {own:batches} b
    WHERE b.bucket >= :bucket AND b.bucket <= (SELECT coalesce(s.last, {MAX_SEQ}) FROM step s)
      AND NOT int8range(b.bucket << {BUCKET_BITS}, (b.bucket + 1) << {BUCKET_BITS}) && (SELECT s.unread FROM step s)
      AND (SELECT w.seq FROM {waiting} w WHERE w.seq >= b.bucket << {BUCKET_BITS} AND w.seq < (b.bucket + 1) << {BUCKET_BITS}
           ORDER BY w.seq LIMIT 1) IS NULL
)
SELECT s.last + 1 FROM step s
