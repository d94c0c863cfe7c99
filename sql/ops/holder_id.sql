-- The id of the failed row that holds the lane l, or NULL.
(SELECT {id}::text FROM {table} e
 WHERE e.outbox_lane = {FAILED} AND {partition} = l.partition AND e.outbox_seq = l.held_by LIMIT 1)
