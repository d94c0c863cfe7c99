-- The sequence's last value and then, unless that is $1, the transactions that may yet commit a row with it.
-- Last, when the server started.
SELECT s.last_value - (NOT s.is_called)::int,
       CASE WHEN s.last_value - (NOT s.is_called)::int <> $1::bigint THEN (
           SELECT string_agg(CASE WHEN l.pid IS NULL THEN 'P' ELSE l.pid || ':' END || l.virtualtransaction, ' ')
           FROM pg_lock_status() l
           WHERE l.relation = {sequence} AND l.mode = 'RowExclusiveLock' AND s.last_value IS NOT NULL
             AND l.database = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database())) END,
       (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint
FROM {own:seq} s
