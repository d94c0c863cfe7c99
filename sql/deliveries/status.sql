-- The status of the branch w.branch of e, or with an empty one of e itself. A status that someone has given the whole
-- row counts for every branch that was not sent.
CASE WHEN w.branch = '' OR e.outbox_deliveries IS NULL THEN {status}::int
     WHEN e.outbox_deliveries -> w.branch -> 'status' = '1' THEN 1
     WHEN {status} IN (1, 3) OR ({status} = 2 AND NOT {include:deliveries/has_failed}) THEN {status}::int
     WHEN e.outbox_deliveries -> w.branch -> 'status' = '3' THEN 3
     WHEN e.outbox_deliveries -> w.branch -> 'status' = '2' AND {status} = 2 THEN 2
     ELSE 0 END
