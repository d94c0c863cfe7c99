-- The numbers that some partition's owner has not finished with, as a multirange.
(SELECT range_agg(r) FROM {own:partitions} p, unnest({unread}) AS r WHERE p.partition >= 0)
