-- Ends the batch leases of the events with :numbers and :identities, in :partitions, or of their :branches.
WITH {include:marked/fence}
INSERT INTO {own:batches} (bucket, writer, turn, events, branch, schema_id)
SELECT g.seq >> {BUCKET_BITS}, :writer::bigint, :turn::bigint, array_agg(g.seq # g.identity), nullif(g.branch, ''),
       nullif(g.schema_id, 0)
FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:numbers::bigint[]), unnest(:identities::bigint[]),
                unnest(:branches::text[]), unnest(:schema_ids::bigint[]))
     AS g (partition, seq, identity, branch, schema_id)
WHERE g.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
GROUP BY 1, 5, 6
