-- The last error of the id in $1, with what an HTTP receiver answered. Show it only beside the payload.
SELECT left({error_message}::text, 2000) AS error FROM {table} e WHERE {id} = ANY ($1)
