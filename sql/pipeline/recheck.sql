-- Wakes lanes whose failed row was deleted by hand, and returns the partitions whose lanes must be rebuilt.
-- $3 the routes' fingerprint.
WITH {include:pipeline/fence},
woken AS (
    UPDATE {own:lanes} l SET held_by = NULL, retry_at = now()
    WHERE l.partition = ANY (ARRAY(SELECT f.partition FROM fence f)) AND l.held_by IS NOT NULL
      AND (SELECT true FROM {table} e
           WHERE e.outbox_lane = {FAILED} AND {partition} = l.partition AND e.outbox_seq = l.held_by
           LIMIT 1) IS NULL
)
SELECT p.partition FROM {own:partitions} p
WHERE p.partition = ANY (ARRAY(SELECT f.partition FROM fence f)) AND p.routes IS DISTINCT FROM $3::bigint
