-- The condition that e passes the filters; a NULL filter passes all. :statuses has a bit for each status, and :only may
-- narrow them. :event_type is a regular expression, and :error is a part of the error. If the routes decide where e
-- goes, it passes :destination unless the caller has found that its kind goes elsewhere.
(:statuses::int >> {status}::int) & 1 = 1
AND CASE :only::text WHEN 'delayed' THEN {deliver_at} > now()
    WHEN 'dead-lettered' THEN e.outbox_deliveries @? '$.*.dead_letter_topic' ELSE true END
AND (:event_type::text IS NULL OR {event_type}::text ~ :event_type)
AND (:key::text IS NULL OR {key} = :key)
AND (:destination::text IS NULL OR CASE
     WHEN {include:ops/recorded} THEN coalesce(e.outbox_deliveries ? :destination, e.published_topic = :destination)
     ELSE {include:ops/kind} NOT IN (SELECT unnest(:other_kinds::bigint[])) END)
AND (:correlation_id::text IS NULL OR {correlation_id} = :correlation_id)
AND (:error::text IS NULL OR strpos({error_message}, :error) > 0
     OR EXISTS (SELECT FROM jsonb_each(e.outbox_deliveries) b WHERE strpos(b.value ->> 'error', :error) > 0 OFFSET 0))
AND (:since::timestamptz IS NULL OR {created_at} >= :since)
AND (:until::timestamptz IS NULL OR {created_at} < :until)
