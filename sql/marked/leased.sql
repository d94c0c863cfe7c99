-- An array of the partitions whose lease, among :tokens, holds. For reads, which lock nothing, so that a client that
-- freezes over their rows blocks nobody.
ARRAY(SELECT l.partition FROM {own:leases} l WHERE l.partition >= 0 AND l.token = ANY (:tokens::bigint[]))
