-- Moves holds to the lanes that their streams have under our routes.
-- $3 the seqs that hold, $4 their new lanes, $5 their new destinations.
WITH {include:pipeline/fence},
unsettled AS (
    UPDATE {own:partitions} p SET routes = NULL WHERE p.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
),
old AS (
    DELETE FROM {own:lanes} l
    WHERE l.partition = ANY (ARRAY(SELECT f.partition FROM fence f)) AND l.held_by = ANY ($3::bigint[])
    RETURNING l.*, array_position($3, l.held_by) AS n
)
INSERT INTO {own:lanes} AS l (partition, id, destination, key, is_stream, retry_at, held_by, cause, since)
SELECT DISTINCT ON (2) o.partition, ($4::bigint[])[o.n], ($5::text[])[o.n], o.key, true, o.retry_at, o.held_by,
       o.cause, o.since
FROM old o ORDER BY 2, o.held_by
ON CONFLICT (partition, id) DO UPDATE SET held_by = coalesce(l.held_by, excluded.held_by)
