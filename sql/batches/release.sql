-- Ends the batch leases of the events with :numbers and :identities, in :partitions.
WITH {include:marked/fence}
INSERT INTO {own:batches} (bucket, writer, turn, events)
SELECT g.seq >> {BUCKET_BITS}, :writer::bigint, :turn::bigint, array_agg(g.seq # g.identity)
FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:numbers::bigint[]), unnest(:identities::bigint[]))
     AS g (partition, seq, identity)
WHERE g.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
GROUP BY 1
