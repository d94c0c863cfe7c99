-- Waits for any other migration, but not for ever: that one may be building an index, which waits for us.
DO $outbox$
BEGIN
    -- Compiling the checks of the catalogue would take seconds, with the table locked.
    SET LOCAL jit = off;
    FOR attempt IN 1..600 LOOP
        IF {try_lock} THEN
            RETURN;
        END IF;
        PERFORM pg_sleep(0.1);
    END LOOP;
    RAISE 'another outbox migration is running' USING ERRCODE = 'lock_not_available';
END
$outbox$;
