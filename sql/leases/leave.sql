-- :instance is gone, and its partitions are free.
WITH freed AS (DELETE FROM {own:leases} WHERE instance = :instance::bigint)
DELETE FROM {own:instances} WHERE id = :instance
