-- The branches of e when it is to be sent again, after it had x.status: all if that was processed, those that have
-- failed if some have, and else those that were not sent.
-- Each keeps its schema. NULL if there is nothing left to say.
(SELECT CASE WHEN bool_or(d.value <> '{}') THEN jsonb_object_agg(d.key, d.value) END FROM (
     SELECT d.key, CASE WHEN x.status = 1 OR d.value -> 'status' = '2'
                             OR (d.value -> 'status' IS DISTINCT FROM '1' AND (x.status = 3 OR NOT {include:deliveries/has_failed}))
                        THEN jsonb_strip_nulls(jsonb_build_object('schema_id', d.value -> 'schema_id'))
                        ELSE d.value END AS value
     FROM jsonb_each(e.outbox_deliveries) d) d)
