-- The condition that e passes the filters; a NULL filter passes all. :statuses has a bit for each status,
-- :event_type is a regular expression, and :error is a part of the error.
(:statuses::int >> {status}::int) & 1 = 1
AND (:event_type::text IS NULL OR {event_type}::text ~ :event_type)
AND (:key::text IS NULL OR {key} = :key)
AND (:destination::text IS NULL OR {include:ops/destination} = :destination)
AND (:correlation_id::text IS NULL OR {correlation_id} = :correlation_id)
AND (:error::text IS NULL OR strpos({error_message}, :error) > 0)
AND (:since::timestamptz IS NULL OR {created_at} >= :since)
AND (:until::timestamptz IS NULL OR {created_at} < :until)
