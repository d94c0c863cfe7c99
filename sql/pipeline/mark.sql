-- Marks acknowledged rows, and returns how many are processed now: a trigger may have undone it.
-- $6 the distinct destinations, $7 each row's place in them, $8 Kafka partitions, $9 offsets (-1: unknown).
-- $10 pages that the stamps have filled. A range scan prunes them, as a scan by ctid does not, so that the marks fit.
WITH {include:pipeline/fence},
marked AS (
    UPDATE {table} e
    SET {set_processed}, {bare:locked_by} = NULL, {bare:locked_until} = NULL,
        outbox_lane = {HOT}, outbox_transaction = NULL,
        published_topic = ($6::text[])[($7::bigint[])[{include:pipeline/ordinal}]],
        published_partition = nullif(($8::bigint[])[{include:pipeline/ordinal}], -1),
        published_offset = nullif(($9::bigint[])[{include:pipeline/ordinal}], -1)
    WHERE {include:pipeline/remembered}
      AND (SELECT count((SELECT e.ctid FROM {table} e WHERE e.ctid >= p.first LIMIT 1))
           FROM unnest($10::tid[]) AS p (first)) >= 0
    RETURNING {status} AS status
)
SELECT count(*) FROM marked m WHERE m.status = 1
