-- The lanes whose time has come, longest due first. $1 partitions, $2 destinations to leave out, $3 how many.
SELECT l.partition, l.id, l.destination
FROM unnest($1::bigint[]) AS p (partition)
CROSS JOIN LATERAL (
    SELECT l.* FROM {own:lanes} l
    WHERE l.partition = p.partition AND l.held_by IS NULL AND l.retry_at <= now()
      AND (l.id = {DELAYED} OR l.destination <> ALL ($2::text[]))
    ORDER BY l.retry_at LIMIT $3::bigint
) l
ORDER BY l.id <> {DELAYED}, l.retry_at LIMIT $3
