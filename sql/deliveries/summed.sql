-- The status of a row whose branches are x.deliveries.
CASE WHEN x.deliveries @? '$.*.status ? (@ == 2)' THEN 2
     WHEN x.deliveries @? '$.* ? (!exists(@.status) || @.status == 0)' THEN 0
     WHEN x.deliveries @? '$.*.status ? (@ == 3)' THEN 3
     ELSE 1 END
