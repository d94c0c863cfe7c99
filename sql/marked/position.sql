-- The ranges of numbers that the owner of :partition has yet to see, and the routes that its entries were made under.
SELECT lower(r), coalesce(upper(r) - 1, 9223372036854775807), p.routes
FROM {own:partitions} p, unnest({unread}) AS r WHERE p.partition = :partition::int
