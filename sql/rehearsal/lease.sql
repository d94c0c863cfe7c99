-- The token of the lease on :partition, which stays until the transaction ends: its owner's, or else a new :token.
WITH held AS (SELECT l.token FROM {own:leases} l WHERE l.partition = :partition::int FOR KEY SHARE),
made AS (
    INSERT INTO {own:leases} AS l (partition, token, instance)
    SELECT :partition, :token::bigint, 0 WHERE NOT EXISTS (SELECT FROM held)
    ON CONFLICT (partition) DO UPDATE SET token = l.token
    RETURNING l.token
)
SELECT h.token FROM held h UNION ALL SELECT m.token FROM made m
