-- Sets aside the events with :numbers: those of the partitions whose lease holds, or without :tokens all, under
-- leases/hold.sql. Returns references to the copies.
WITH {include:marked/fence},
chosen AS MATERIALIZED (
    SELECT e.* FROM {events} e WHERE e.outbox_seq = ANY (:numbers::bigint[]) AND {is_appended}
    AND (cardinality(:tokens) = 0 OR {partition} = ANY (ARRAY(SELECT f.partition FROM fence f)))
),
{include:append_only/copy}
SELECT c.reference FROM copied c
