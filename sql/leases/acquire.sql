-- Leases up to :count free partitions to :instance, other than those :held, and notes its routes with them. Tokens count
-- up from :first_token.
WITH taken AS (
    INSERT INTO {own:leases} (partition, token, instance)
    SELECT p.partition, :first_token::bigint + p.partition, :instance::bigint
    FROM {own:schema} m, generate_series(0, m.partitions - 1) AS p (partition)
    WHERE m.version > 0 AND m.partitions = {partition_count} AND m.mapping = {literal:mapping}
      AND p.partition <> ALL (:held::bigint[]) AND p.partition NOT IN (SELECT l.partition FROM {own:leases} l)
    ORDER BY p.partition LIMIT :count::bigint
    ON CONFLICT DO NOTHING
    RETURNING partition, token
),
noted AS (
    UPDATE {own:partitions} p SET full_routes = i.routes FROM {own:instances} i
    WHERE i.id = :instance AND p.partition = ANY (ARRAY(
        SELECT o.partition FROM {own:partitions} o
        WHERE o.partition IN (SELECT t.partition FROM taken t) AND o.full_routes IS DISTINCT FROM i.routes
        FOR NO KEY UPDATE SKIP LOCKED))
)
SELECT t.partition, t.token FROM taken t
