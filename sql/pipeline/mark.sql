-- Marks acknowledged rows.
-- $5 the distinct destinations, $6 each row's place in them, $7 Kafka partitions, $8 offsets (-1: unknown).
-- $9 pages that the stamps have filled. A range scan prunes them, as a scan by ctid does not, so that the marks fit.
WITH {include:pipeline/fence}
UPDATE {table} e
SET {set_processed}, {bare:locked_by} = NULL, {bare:locked_until} = NULL,
    outbox_lane = {HOT}, outbox_transaction = NULL,
    published_topic = ($5::text[])[($6::bigint[])[{include:pipeline/ordinal}]],
    published_partition = nullif(($7::bigint[])[{include:pipeline/ordinal}], -1),
    published_offset = nullif(($8::bigint[])[{include:pipeline/ordinal}], -1)
WHERE {include:pipeline/remembered}
  AND (SELECT count((SELECT e.ctid FROM {table} e WHERE e.ctid >= p.first LIMIT 1))
       FROM unnest($9::tid[]) AS p (first)) >= 0
