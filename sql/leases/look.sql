-- The last number drawn, and when the server started. Unless that number is :settled, a row for each transaction that
-- may yet commit an event with it: its name, whether it is prepared, and its id if it has one yet.
-- The locks are read after the number, so whoever drew it and is still open is among them.
SELECT s.last_number, (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint, h.*
FROM (SELECT s.last_value - (NOT s.is_called)::int AS last_number FROM {own:seq} s OFFSET 0) s
LEFT JOIN LATERAL (
    SELECT concat(l.pid, ':', l.virtualtransaction), l.pid IS NULL,
           -- Subtransactions have ids too, which are later. A lock shows 32 bits of one, and the snapshot the rest.
           min(n.id + ((l.transactionid::text::bigint - n.id + 2147483648) & 4294967295) - 2147483648)
               FILTER (WHERE l.locktype = 'transactionid' AND l.mode = 'ExclusiveLock')
    FROM pg_lock_status() l, txid_snapshot_xmax(txid_current_snapshot()) AS n (id)
    WHERE s.last_number IS DISTINCT FROM :settled::bigint
    GROUP BY l.pid, l.virtualtransaction
    HAVING bool_or(l.relation = {sequence} AND l.mode = 'RowExclusiveLock'
                   AND l.database = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database()))
) h ON true
