-- Why a change of the events with :statuses, which has a bit for each, may not change e; or NULL.
CASE WHEN (:statuses::int >> {status}::int) & 1 = 0 THEN 'wrong_status'
     WHEN {include:ops/is_erased} THEN 'erased'
     WHEN {include:ops/in_flight} THEN 'in_flight' END
