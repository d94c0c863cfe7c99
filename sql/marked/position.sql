-- The ranges of numbers that the owner of :partition has yet to see, the routes that its entries were made under, and
-- the last bucket that has a batch lease or a receipt.
SELECT lower(r), coalesce(upper(r) - 1, 9223372036854775807), p.routes,
       greatest((SELECT max(b.bucket) FROM {batches} b), {last_receipt})
FROM {own:partitions} p, unnest({unread}) AS r WHERE p.partition = :partition::int
