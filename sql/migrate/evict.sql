-- Takes the lock that autovacuum gives way to, once deadlock_timeout has passed. Neither the lock nor the wait for it
-- holds up a reader or a writer.
DO $outbox$
DECLARE
    busy regclass;
BEGIN
    PERFORM set_config('lock_timeout', (s.setting::bigint * 3 / 2)::text, true)
    FROM pg_settings s WHERE s.name = 'deadlock_timeout';
    FOR busy IN SELECT c.oid FROM pg_class c
                WHERE c.oid = ANY (ARRAY[{busy_tables}]::oid[]) AND has_table_privilege(c.oid, 'UPDATE, DELETE, TRUNCATE')
    LOOP
        EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', busy);
    END LOOP;
END
$outbox$;
