-- Moves holds to the streams that their events have under our routes. Until waiting/unpark.sql is through, the
-- partition's entries fit no routes.
WITH {include:marked/fence},
unsettled AS (
    UPDATE {own:partitions} p SET routes = NULL WHERE p.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
),
moved AS MATERIALIZED (
    SELECT g.*, (SELECT o.ctid FROM {waiting} o WHERE (o.seq, o.identity, o.xid) = (g.seq, g.identity, 0)) AS entry
    FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:numbers::bigint[]), unnest(:identities::bigint[]),
                    unnest(:destinations::text[]), unnest(:streams::bigint[]))
         AS g (partition, seq, identity, destination, stream)
    WHERE g.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
)
UPDATE {waiting} w SET destination = m.destination, stream = m.stream, place = m.seq FROM moved m WHERE w.ctid = m.entry
