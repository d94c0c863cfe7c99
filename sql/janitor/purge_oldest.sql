-- Deletes up to :limit expired rows that were created at :since or later, oldest first. Returns their count and where
-- to go on. processed_at has no index, but a row is seldom processed before it is created; the audit finds those.
WITH purged AS (
    DELETE FROM {table} e WHERE e.ctid = ANY (ARRAY(
        SELECT e.ctid FROM {table} e
        WHERE {created_at} >= :since::timestamptz AND {created_at} < now() - :retention_ms::bigint * interval '1 ms'
          AND {include:janitor/expired}
        ORDER BY {created_at} LIMIT :limit::bigint
        FOR UPDATE SKIP LOCKED))
    RETURNING {created_at}::timestamptz AS created_at
)
SELECT count(*), max(p.created_at), set_config('synchronous_commit', 'off', true) FROM purged p
