-- For WITH RECURSIVE, after a CTE `wanted` of partitions: the destinations for which each has a stream that is not
-- held. It steps through the index from one to the next, and ends each partition with a NULL.
queues (partition, destination) AS (
    SELECT p.partition, (SELECT w.destination FROM {waiting} w
                         WHERE w.partition = p.partition AND w.destination >= '' AND w.due_at IS NOT NULL
                         ORDER BY w.destination LIMIT 1)
    FROM wanted p
    UNION ALL
    SELECT q.partition, (SELECT w.destination FROM {waiting} w
                         WHERE w.partition = q.partition AND w.destination > q.destination AND w.due_at IS NOT NULL
                         ORDER BY w.destination LIMIT 1)
    FROM queues q WHERE q.destination IS NOT NULL
)
