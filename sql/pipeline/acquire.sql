-- Leases up to $2 free partitions to instance $1, other than those in $3. Tokens count up from $4.
INSERT INTO {own:leases} (partition, token, instance)
SELECT p.partition, $4::bigint + p.partition, $1::bigint
FROM {own:schema} m, generate_series(0, m.partitions - 1) AS p (partition)
WHERE m.version > 0 AND m.partitions = {partition_count} AND m.mapping = {literal:mapping}
  AND p.partition <> ALL ($3::bigint[]) AND p.partition NOT IN (SELECT l.partition FROM {own:leases} l)
ORDER BY p.partition LIMIT $2::bigint
ON CONFLICT DO NOTHING
RETURNING partition, token
