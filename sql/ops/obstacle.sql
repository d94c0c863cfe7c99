-- Why a change may not change e, or the branch that it is for; or NULL. :statuses has a bit for each status that may
-- change. What is in flight is only in the way of one that :gives_up events.
CASE WHEN (:statuses::int >> {include:branches/status}) & 1 = 0 THEN 'wrong_status'
     WHEN :only_dead_letters::boolean AND NOT e.outbox_deliveries -> :branch ? 'dead_letter_topic' THEN 'wrong_status'
     WHEN {include:ops/is_erased} THEN 'erased'
     WHEN :gives_up::boolean AND CASE {include:branches/meant} WHEN '' THEN {include:ops/in_flight} ELSE EXISTS (
         SELECT FROM {include:batches/current}
         WHERE w.branch IN ('', :branch) AND (w.locked_until > now() OR w.transaction IS NOT NULL)) END THEN 'in_flight' END
