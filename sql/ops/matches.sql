-- The condition that e passes the filters; a NULL filter passes all. $5 the statuses, a bit each; $6 the type as
-- a regular expression, $7 key, $8 destination, $9 correlation id, $10 part of the error, $11 since, $12 until.
($5::int >> {status}::int) & 1 = 1
AND ($6::text IS NULL OR {event_type}::text ~ $6)
AND ($7::text IS NULL OR {key} = $7)
AND ($8::text IS NULL OR {include:ops/destination} = $8)
AND ($9::text IS NULL OR {correlation_id} = $9)
AND ($10::text IS NULL OR strpos({error_message}, $10) > 0)
AND ($11::timestamptz IS NULL OR {created_at} >= $11)
AND ($12::timestamptz IS NULL OR {created_at} < $12)
