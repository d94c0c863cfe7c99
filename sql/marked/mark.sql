-- Marks acknowledged rows. Returns how many it could lock, and how many are processed now: a trigger may undo it.
-- For each row, :places is its place among the distinct :destinations; :topic_partitions and :offsets are -1 if unknown.
-- :full_pages are those that the leases have filled. A range scan prunes them, as a scan by ctid does not, so that the
-- marks fit.
WITH {include:marked/locked},
marked AS (
    UPDATE {table} e
    SET {set_processed}, {bare:locked_by} = NULL, {bare:locked_until} = NULL, outbox_transaction = NULL,
        outbox_deliveries = NULL,
        published_topic = (:destinations::text[])[(:places::bigint[])[{include:marked/ordinal}]],
        published_partition = nullif((:topic_partitions::bigint[])[{include:marked/ordinal}], -1),
        published_offset = nullif((:offsets::bigint[])[{include:marked/ordinal}], -1)
    WHERE {include:marked/writable}
      AND (SELECT count((SELECT e.ctid FROM {table} e WHERE e.ctid >= p.first LIMIT 1))
           FROM unnest(:full_pages::tid[]) AS p (first)) >= 0
    RETURNING {status} AS status
)
SELECT (SELECT count(*) FROM locked), count(*) FROM marked m WHERE m.status = 1
