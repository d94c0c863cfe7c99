-- After append_only/lock.sql: empties the segment {number}, or fails if it has got rows beyond the numbers {first} and {last}.
DO $outbox$
BEGIN
    IF (SELECT (min(e.outbox_seq), max(e.outbox_seq)) IS DISTINCT FROM ({first}, {last}) FROM {own:segment_{number}} e) THEN
        RAISE 'the segment is in use' USING ERRCODE = 'lock_not_available';
    END IF;
    TRUNCATE {own:segment_{number}};
END
$outbox$
