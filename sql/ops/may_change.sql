-- The condition that a change of the events with :statuses, which has a bit for each, may change e.
((:statuses::int >> {status}::int) & 1 = 1 AND NOT {include:ops/in_flight})
