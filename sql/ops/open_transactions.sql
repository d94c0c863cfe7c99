-- Transactions that inserted an event and have been open for five seconds. A prepared one has no pid. The age of
-- another role's is hidden without pg_read_all_stats, so that one counts once a gap has stayed that long.
SELECT l.pid, a.usename::text AS user, a.application_name AS application,
       extract(epoch FROM now() - a.xact_start)::float8 AS age_seconds
FROM pg_lock_status() l
LEFT JOIN LATERAL (SELECT a.* FROM pg_stat_activity a WHERE a.pid = l.pid OFFSET 0) a ON true
WHERE l.relation = {sequence} AND l.mode = 'RowExclusiveLock'
  AND l.database = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database())
  AND coalesce(a.xact_start < now() - interval '5 s', l.pid IS NULL OR (
          SELECT {status} + 0 = 1 AND {processed_at} < now() - interval '5 s'
          FROM ({include:ops/unread}) u
          CROSS JOIN LATERAL (SELECT e.* FROM {events} e WHERE e.outbox_seq > u.after ORDER BY e.outbox_seq LIMIT 1) e
          ORDER BY 1 DESC NULLS LAST LIMIT 1))
ORDER BY a.xact_start NULLS FIRST LIMIT 20
