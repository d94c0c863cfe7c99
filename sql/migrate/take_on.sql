-- Numbers the unfinished rows that are already there, in order, and files all by status, as the end of the first
-- migration does in one transaction. This commits every 0.1 s, and waits for a row only while it holds no other.
-- What it has numbered is always the start of the order, so it can be interrupted.
DO $outbox$
DECLARE
    room pg_sequence := (SELECT s FROM pg_sequence s WHERE s.seqrelid = {sequence});
    last_number bigint := (SELECT greatest(max(e.outbox_seq), room.seqmin - 1) FROM {table} e
                           WHERE e.outbox_seq < room.seqstart);
    commit_at timestamptz := '-infinity';
    met record;
BEGIN
    FOR met IN
        SELECT e.ctid AS tid, {id} AS id, e.outbox_seq AS seq, x.needs_number, x.waits FROM {table} e, LATERAL (
            SELECT (e.outbox_seq = 0 AND {status} <> 1)
                   OR (e.outbox_seq < room.seqmin AND room.seqmin > 1 AND {status} = 0) AS needs_number,
                   e.outbox_lane > 0 AND {status} = 0 AND EXISTS (
                       SELECT FROM {own:lanes} l WHERE l.partition = {partition} AND l.id = e.outbox_lane) AS waits
        ) x
        WHERE x.needs_number OR (e.outbox_lane <> {filed_lane} AND NOT x.waits)
        ORDER BY CASE WHEN e.outbox_seq <> 0 THEN {created_at} END, e.outbox_seq, {insert_order}
    LOOP
        IF clock_timestamp() >= commit_at THEN
            COMMIT;
            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            commit_at := clock_timestamp() + interval '0.1 s';
        END IF;
        PERFORM FROM {table} e WHERE e.ctid = met.tid AND {id} = met.id FOR NO KEY UPDATE SKIP LOCKED;
        IF NOT FOUND THEN
            COMMIT;
            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            SET LOCAL lock_timeout = 0;
            SELECT e.ctid INTO met.tid FROM {table} e WHERE {id} = met.id FOR NO KEY UPDATE;
        END IF;
        last_number := last_number + met.needs_number::int;
        UPDATE {table} e
        SET outbox_lane = CASE WHEN met.waits THEN e.outbox_lane ELSE {filed_lane} END,
            outbox_seq = CASE WHEN met.needs_number AND e.outbox_seq = met.seq THEN last_number ELSE e.outbox_seq END
        WHERE e.ctid = met.tid;
    END LOOP;
END
$outbox$;
