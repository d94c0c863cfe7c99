-- Deletes up to $5 expired rows from ctid $2 up to $3, unless $4 says only to count them all. Returns their count.
WITH expired AS MATERIALIZED (
    SELECT e.ctid AS tid FROM {table} e
    WHERE e.ctid >= $2::tid AND e.ctid < $3::tid AND {include:pipeline/expired}
),
purged AS (
    DELETE FROM {table} e WHERE e.ctid = ANY (ARRAY(
        SELECT e.ctid FROM {table} e
        WHERE e.ctid = ANY (ARRAY(SELECT x.tid FROM expired x)) AND NOT $4::boolean
          AND {include:pipeline/expired}
        LIMIT $5::bigint FOR UPDATE SKIP LOCKED))
    RETURNING 1
)
SELECT CASE WHEN $4 THEN (SELECT count(*) FROM expired) ELSE (SELECT count(*) FROM purged) END
