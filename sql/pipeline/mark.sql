-- Marks acknowledged rows. Returns how many of those that it located had moved meanwhile.
-- $8 the distinct destinations, $9 each row's place in them, $10 Kafka partitions, $11 offsets (-1: unknown).
WITH {include:pipeline/located},
marked AS (
    UPDATE {table} e
    SET {set_processed}, {bare:locked_by} = NULL, {bare:locked_until} = NULL,
        outbox_lane = {HOT}, outbox_transaction = NULL,
        published_topic = ($8::text[])[($9::bigint[])[x.n]],
        published_partition = nullif(($10::bigint[])[x.n], -1),
        published_offset = nullif(($11::bigint[])[x.n], -1)
    FROM located x
    WHERE {include:pipeline/same_row}
    RETURNING 1
)
SELECT (SELECT count(x.tid) FROM located x) - count(*) FROM marked
