-- The ranges of numbers, above `after` and up to `upto`, that some partition's owner has not finished with. Each
-- pending row has an entry, or lies in one of them.
SELECT lower(r) - 1 AS after, coalesce(upper(r) - 1, 9223372036854775807) AS upto
FROM unnest({include:janitor/unread}) AS r
