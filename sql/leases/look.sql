-- For several tables: the last numbers drawn, and when the server started. Unless those numbers are :settled, a row for
-- each transaction that may yet commit an event: its name, whether it is prepared, its id if it has one yet, and the
-- places of those tables in the list, where one may stand twice. The locks are read after the numbers, so whoever drew one and is still open is
-- among them.
SELECT array_to_string(s.numbers, ' '), (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint, h.*
FROM (SELECT ARRAY[{each:include:leases/last_number}] AS numbers OFFSET 0) s
LEFT JOIN LATERAL (
    SELECT concat(l.pid, ':', l.virtualtransaction), l.pid IS NULL,
           -- Subtransactions have ids too, which are later. A lock shows 32 bits of one, and the snapshot the rest.
           min(n.id + ((l.transactionid::text::bigint - n.id + 2147483648) & 4294967295) - 2147483648)
               FILTER (WHERE l.locktype = 'transactionid' AND l.mode = 'ExclusiveLock'),
           string_agg(array_to_string(nullif(l.places, '{}'), ' '), ' ')
    FROM (SELECT l.*, CASE WHEN l.mode = 'RowExclusiveLock'
                            AND l.database = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database())
                           THEN array_positions(ARRAY[{each:sequence}]::oid[], l.relation) END AS places
          FROM pg_lock_status() l) l,
         txid_snapshot_xmax(txid_current_snapshot()) AS n (id)
    WHERE s.numbers IS DISTINCT FROM :settled::bigint[]
    GROUP BY l.pid, l.virtualtransaction
    HAVING bool_or(l.places <> '{}')
) h ON true
