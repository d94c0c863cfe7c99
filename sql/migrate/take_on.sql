-- Numbers the unfinished rows that are already there, in order. On a table that is in use it commits every 0.1 s, and
-- waits for a row only while it holds no other. What it has numbered is always the start of the order, so it can be
-- interrupted.
DO $outbox$
DECLARE
    room pg_sequence := (SELECT s FROM pg_sequence s WHERE s.seqrelid = {sequence});
    last_number bigint := (SELECT greatest(max(e.outbox_seq), room.seqmin - 1) FROM {table} e
                           WHERE e.outbox_seq < room.seqstart);
    commit_at timestamptz := '-infinity';
    met record;
BEGIN
    IF NOT {is_live} AND EXISTS (SELECT FROM {own:schema} m WHERE m.version > 0) THEN
        RETURN;
    END IF;
    FOR met IN
        SELECT e.ctid AS tid, {id} AS id, e.outbox_seq AS seq FROM {table} e
        WHERE (e.outbox_seq = 0 AND {status} <> 1) OR (e.outbox_seq < room.seqmin AND room.seqmin > 1 AND {status} = 0)
        ORDER BY CASE WHEN e.outbox_seq <> 0 THEN {created_at} END, e.outbox_seq, {insert_order}
    LOOP
        IF {is_live} AND clock_timestamp() >= commit_at THEN
            COMMIT;
            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            commit_at := clock_timestamp() + interval '0.1 s';
        END IF;
        PERFORM FROM {table} e WHERE e.ctid = met.tid AND {id} = met.id FOR NO KEY UPDATE SKIP LOCKED;
        IF NOT FOUND AND {is_live} THEN
            COMMIT;
            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            SET LOCAL lock_timeout = 0;
            SELECT e.ctid INTO met.tid FROM {table} e WHERE {id} = met.id FOR NO KEY UPDATE;
        END IF;
        last_number := last_number + 1;
        UPDATE {table} e SET outbox_seq = last_number WHERE e.ctid = met.tid AND e.outbox_seq + 0 = met.seq;
    END LOOP;
END
$outbox$;
