-- Leases rows, or renews their lease. Returns, for each, its ordinal (4 bytes) and its new ctid (6).
-- $8 locked_by, $9 the lease in ms, $10 the Kafka transaction that is to carry them, or NULL.
WITH {include:pipeline/located},
stamped AS (
    UPDATE {table} e
    SET {bare:locked_by} = $8::text, {bare:locked_until} = now() + $9::bigint * interval '1 ms',
        outbox_transaction = coalesce($10::text, e.outbox_transaction)
    FROM located x
    WHERE {include:pipeline/same_row} AND {status} + 0 = 0 AND NOT {include:pipeline/foreign}
    RETURNING x.n, e.ctid AS tid
)
SELECT string_agg(int4send(s.n) || tidsend(s.tid), '') FROM stamped s
