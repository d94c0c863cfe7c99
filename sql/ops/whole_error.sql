-- The last error of the one id in :ids, with what an HTTP receiver answered. Show it only beside the payload.
SELECT left({error_message}::text, 2000) AS error FROM {events} e WHERE {id} = ANY (:ids)
