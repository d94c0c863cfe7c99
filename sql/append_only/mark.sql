-- Writes receipts for all of :events, or for none if one was set aside or a lease has ended. :topic_partitions and
-- :offsets are -1 if unknown. Returns whether it has, those that were set aside, and the partitions that are still ours.
WITH {include:marked/fence},
verdict AS MATERIALIZED (
    SELECT a.events AS set_aside, a.events = '{}' AND {include:marked/fence_holds} AS goes
    FROM (SELECT {set_aside_events} AS events OFFSET 0) a
),
noted AS (
    INSERT INTO {own:receipts} (bucket, events, destination, partitions, offsets, is_branch, schema_id)
    SELECT r.bucket, (:events::bigint[])[r.first : r.last], r.destination, (:topic_partitions::bigint[])[r.first : r.last],
           (:offsets::bigint[])[r.first : r.last], r.branch IS NOT NULL, r.schema_id
    FROM {include:batches/runs} WHERE (SELECT v.goes FROM verdict v)
)
SELECT v.goes, v.set_aside, ARRAY(SELECT f.partition FROM fence f) FROM verdict v
