-- The partition, lane and seq of the row with the id $1, if it is pending.
SELECT {partition}, e.outbox_lane, e.outbox_seq FROM {table} e WHERE {id} = $1 AND {status} + 0 = 0
