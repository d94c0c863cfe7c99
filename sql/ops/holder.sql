-- The id of the failed row that e waits behind, or NULL.
(SELECT (SELECT {id}::text FROM {table} e WHERE {same_event} AND {status} + 0 = 2 LIMIT 1)
 FROM ({include:ops/stream_head}) w WHERE w.state = 'holding')
