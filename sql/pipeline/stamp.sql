-- Leases rows, or renews their lease. Returns, for each, its ordinal (4 bytes) and its new ctid (6).
-- $5 locked_by, $6 the lease in ms, $7 the Kafka transaction that is to carry them, or NULL.
WITH {include:pipeline/fence},
stamped AS (
    UPDATE {table} e
    SET {bare:locked_by} = (SELECT $5::text::varchar(100)),
        {bare:locked_until} = (SELECT now() + $6::bigint * interval '1 ms'),
        outbox_transaction = coalesce($7::text, e.outbox_transaction)
    WHERE {include:pipeline/remembered} AND {status} + 0 = 0 AND NOT {include:pipeline/foreign}
    RETURNING {include:pipeline/ordinal} AS n, e.ctid AS tid
)
SELECT string_agg(int4send(s.n) || tidsend(s.tid), '') FROM stamped s
