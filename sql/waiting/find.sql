-- The ordinals of those among :streams, in :partitions, that have an entry.
SELECT s.n FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:streams::bigint[]))
                WITH ORDINALITY AS s (partition, stream, n)
WHERE (SELECT w.place FROM {waiting} w WHERE w.partition = s.partition AND w.stream = s.stream
       ORDER BY w.place DESC LIMIT 1) IS NOT NULL
