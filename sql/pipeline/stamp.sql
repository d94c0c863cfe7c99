-- Leases rows, or renews their lease. Returns, for each, its ordinal (4 bytes) and its new version.
-- $6 locked_by, $7 the lease in ms, $8 the Kafka transaction that is to carry them, or NULL.
WITH {include:pipeline/fence},
stamped AS (
    UPDATE {table} e
    SET {bare:locked_by} = (SELECT $6::text::varchar(100)),
        {bare:locked_until} = (SELECT now() + $7::bigint * interval '1 ms'),
        outbox_transaction = coalesce($8::text, e.outbox_transaction)
    WHERE {include:pipeline/remembered} AND {status} + 0 = 0 AND NOT {include:pipeline/foreign}
    RETURNING {include:pipeline/ordinal} AS n, {include:pipeline/version} AS version
)
SELECT string_agg(int4send(s.n) || s.version, '') FROM stamped s
