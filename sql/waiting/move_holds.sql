-- Moves holds to the streams that their events have under our routes. Until waiting/unpark.sql is through, the
-- partition's entries fit no routes.
WITH {include:marked/fence},
unsettled AS (
    UPDATE {own:partitions} p SET routes = NULL WHERE p.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
),
given AS MATERIALIZED (
    SELECT w.*, (SELECT o.ctid FROM {waiting} o
                 WHERE (o.seq, o.identity, o.xid, o.branch) = (w.seq, w.identity, 0, w.branch)) AS entry,
           CASE WHEN w.branch <> '' THEN (SELECT e.ctid FROM {table} e WHERE {same_event}
                                          LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED) END AS tid
    FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:numbers::bigint[]), unnest(:identities::bigint[]),
                    unnest(:branches::text[]), unnest(:destinations::text[]), unnest(:streams::bigint[]))
         AS w (partition, seq, identity, branch, destination, stream)
    WHERE w.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
),
-- A branch takes its new destination's name, in its row too. If that is locked, it stays where it is.
renamed AS (
    UPDATE {table} e SET outbox_deliveries = (
        SELECT jsonb_object_agg(coalesce(r.names ->> d.key, d.key), d.value) FROM jsonb_each(e.outbox_deliveries) d)
    FROM (SELECT g.tid, jsonb_object_agg(g.branch, g.destination) AS names FROM given g WHERE g.tid IS NOT NULL GROUP BY 1) r
    WHERE e.ctid = r.tid
)
UPDATE {waiting} w
SET destination = g.destination, stream = g.stream, place = g.seq, branch = CASE WHEN g.branch <> '' THEN g.destination ELSE '' END
FROM given g WHERE w.ctid = g.entry AND (g.branch = '' OR g.tid IS NOT NULL)
