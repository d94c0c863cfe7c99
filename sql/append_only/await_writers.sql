-- Fails unless every transaction that has written to the segment {number} ends within a moment.
DO $outbox$
BEGIN
    SET LOCAL lock_timeout = '100ms';
    LOCK TABLE {own:segment_{number}} IN SHARE MODE;
END
$outbox$
