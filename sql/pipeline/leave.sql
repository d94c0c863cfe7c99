-- Instance $1 is gone, and its partitions are free.
WITH freed AS (DELETE FROM {own:leases} WHERE instance = $1::bigint)
DELETE FROM {own:instances} WHERE id = $1
