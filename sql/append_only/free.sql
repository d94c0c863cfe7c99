-- Empties the segment {number}, or fails if it is in use or has got rows beyond the numbers {first} and {last}.
-- A TRUNCATE shows in older snapshots too, and the copies of what was set aside do not. So it waits for pg_dump, which
-- takes its snapshot before its locks.
DO $outbox$
BEGIN
    SET LOCAL lock_timeout = '100ms';
    LOCK TABLE {own:segment_{number}} IN ACCESS EXCLUSIVE MODE;
    IF EXISTS (SELECT FROM pg_stat_activity a WHERE a.datname = current_database() AND a.application_name = 'pg_dump')
       OR (SELECT (min(e.outbox_seq), max(e.outbox_seq)) IS DISTINCT FROM ({first}, {last})
           FROM {own:segment_{number}} e) THEN
        RAISE 'the segment is in use' USING ERRCODE = 'lock_not_available';
    END IF;
    TRUNCATE {own:segment_{number}};
END
$outbox$
