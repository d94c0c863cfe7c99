-- A block that locks the segment {number}, or fails. Relays queue behind that request, so it is not made while a long
-- transaction is seen to use the segment.
-- A TRUNCATE shows in older snapshots too, and the copies of what was set aside do not. So it also waits for pg_dump,
-- which takes its snapshot before its locks.
DO $outbox$
BEGIN
    IF EXISTS (SELECT FROM pg_stat_activity a WHERE a.datname = current_database() AND (
                   a.application_name = 'pg_dump'
                   OR (a.xact_start IS NULL OR a.xact_start < now() - interval '2 s') AND a.pid IN (
                       SELECT l.pid FROM pg_locks l WHERE l.relation = {regclass:segment_{number}}
                       AND a.application_name NOT LIKE 'outbox %'))) THEN
        RAISE 'the segment is in use' USING ERRCODE = 'lock_not_available';
    END IF;
    SET LOCAL lock_timeout = '400ms';
    LOCK TABLE {own:segment_{number}} IN ACCESS EXCLUSIVE MODE;
END
$outbox$;
