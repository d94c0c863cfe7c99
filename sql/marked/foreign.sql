-- The condition that another program has a live lease on e.
coalesce({locked_until} > now() AND {locked_by} NOT LIKE '%@outbox', false)
