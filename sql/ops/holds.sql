-- The id of the event that the entry w is about, if that holds its stream and has not been retried or cancelled since.
(SELECT {id}::text FROM {table} e WHERE w.state || '' = 'holding' AND {same_event} AND {include:deliveries/status} = 2 LIMIT 1)
