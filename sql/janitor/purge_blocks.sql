-- Deletes up to :limit expired rows from ctid :first up to :end, unless it is to :only_count them all. Returns their
-- count.
WITH expired AS MATERIALIZED (
    SELECT e.ctid AS tid FROM {table} e
    WHERE e.ctid >= :first::tid AND e.ctid < :end::tid AND {include:janitor/expired}
),
purged AS (
    DELETE FROM {table} e WHERE e.ctid = ANY (ARRAY(
        SELECT e.ctid FROM {table} e
        WHERE e.ctid = ANY (ARRAY(SELECT x.tid FROM expired x)) AND NOT :only_count::boolean
          AND {include:janitor/expired}
        LIMIT :limit::bigint FOR UPDATE SKIP LOCKED))
    RETURNING 1
)
SELECT CASE WHEN :only_count THEN (SELECT count(*) FROM expired) ELSE (SELECT count(*) FROM purged) END
