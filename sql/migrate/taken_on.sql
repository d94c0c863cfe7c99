-- Once migrate/take_on.sql is through: gives the failed and cancelled rows their entries, and sets the positions.
DO $outbox$
BEGIN
    IF EXISTS (SELECT FROM {own:schema} m WHERE m.version > 0) THEN
        RETURN;
    END IF;
    INSERT INTO {waiting} (partition, seq, identity, xid, state, due_at)
    SELECT {partition}, e.outbox_seq, {identity}, 0, CASE {status} WHEN 2 THEN 'failed' ELSE 'cancelled' END, NULL
    FROM {table} e WHERE {status} >= 2 ON CONFLICT DO NOTHING;
    PERFORM {own:rewind}();
    UPDATE {own:schema} SET origin = {own:origin}(), version = {taken_on_version}, migrated_at = now();
END
$outbox$;
