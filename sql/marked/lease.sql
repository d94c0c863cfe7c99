-- Leases rows to :locked_by for :lease_ms, or renews their lease. With a :transaction, it leases all or none.
-- Returns the ordinal and the new version of each row that it leased, and then, if it leased none for want of some,
-- the ordinals of those that it could have.
WITH {include:marked/fence},
locked AS MATERIALIZED (
    SELECT e.ctid AS tid, {include:marked/ordinal} AS n FROM {table} e
    WHERE :locks_first::boolean AND {include:marked/unchanged} AND {is_pending} AND NOT {include:marked/foreign}
    FOR NO KEY UPDATE SKIP LOCKED
),
verdict AS MATERIALIZED (
    SELECT :transaction::text IS NULL OR cardinality(:numbers) = CASE WHEN :locks_first THEN (SELECT count(*) FROM locked) ELSE (
        SELECT count(*) FROM {table} e WHERE {include:marked/writable} AND {is_pending} AND NOT {include:marked/foreign}
    ) END AS goes
),
leased AS (
    UPDATE {table} e
    SET {bare:locked_by} = (SELECT :locked_by::text::varchar(100)),
        {bare:locked_until} = (SELECT now() + :lease_ms::bigint * interval '1 ms'),
        outbox_transaction = coalesce(:transaction, e.outbox_transaction)
    WHERE {include:marked/writable} AND {is_pending} AND NOT {include:marked/foreign}
      AND (SELECT v.goes FROM verdict v)
    RETURNING int4send({include:marked/ordinal}) || {include:marked/version} AS result
)
SELECT (SELECT string_agg(l.result, '') FROM leased l),
       CASE WHEN NOT v.goes THEN (SELECT coalesce(string_agg(int4send(f.n), ''), '') FROM locked f) END
FROM verdict v
-- Without locks, a row may have changed since it was counted. Then this undoes it all, by a division by zero.
WHERE :transaction IS NULL OR :locks_first OR NOT v.goes OR 1 / (SELECT (count(*) = cardinality(:numbers))::int FROM leased) = 1
