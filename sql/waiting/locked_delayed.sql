-- For each partition, the first delayed event that is due, if it could not be released.
SELECT d.* FROM {own:partitions} p CROSS JOIN LATERAL (
    SELECT w.seq, w.cause FROM {include:waiting/delayed} AND w.due_at <= now()
    ORDER BY w.destination, w.due_at, w.seq LIMIT 1
) d
WHERE d.cause IS NOT NULL
