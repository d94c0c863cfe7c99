-- Moves rows to their lanes, fails those without attempts left, and records the lanes, all at once.
-- Returns how many of the rows that it located had moved meanwhile. If a row or a lane is locked, it writes nothing.
-- For each row: $7 its lane, $8 its place among the charged rows, or 0, or -1 if it keeps its stamp.
-- For each of those: $9 attempts, $10 the error, $11 the destination.
-- For each lane: $12 partition, $13 id, $14 destination, $15 key, $16 is it a stream's, $17 delay in ms,
-- $18 the seq that holds it, $19 the cause.
WITH {include:pipeline/located},
changes AS MATERIALIZED (
    SELECT c.* FROM (
        SELECT c.*, (SELECT k.ctid FROM {own:lanes} k WHERE k.partition = c.partition AND k.id = c.id) AS tid
        FROM unnest($12::bigint[], $13::bigint[], $14::text[], $15::text[], $16::bigint[], $17::bigint[],
                    $18::bigint[], $19::text[]) AS c (partition, id, destination, key, is_stream, delay_ms, held_by, cause)
        WHERE c.partition = ANY (ARRAY(SELECT f.partition FROM fence f)) OFFSET 0) c
    WHERE c.delay_ms > 0 OR c.held_by IS NOT NULL OR c.cause IS NOT NULL OR c.tid IS NULL
),
locked AS MATERIALIZED (
    SELECT (SELECT count(x.tid) FROM located x) + (SELECT count(c.tid) FROM changes c)
           - cardinality(ARRAY(SELECT 1 FROM {table} e WHERE e.ctid = ANY (ARRAY(SELECT x.tid FROM located x))
                               FOR NO KEY UPDATE SKIP LOCKED))
           - cardinality(ARRAY(SELECT 1 FROM {own:lanes} l WHERE l.ctid = ANY (ARRAY(SELECT c.tid FROM changes c))
                               FOR NO KEY UPDATE SKIP LOCKED)) AS by_others
),
outcomes AS MATERIALIZED (
    SELECT x.*, ($7::bigint[])[x.n] AS next_lane, ($9::bigint[])[x.charge] AS attempts,
           ($10::text[])[x.charge] AS error, ($11::text[])[x.charge] AS destination
    FROM (SELECT x.*, ($8::bigint[])[x.n] AS charge FROM located x) x
    WHERE (SELECT k.by_others FROM locked k) = 0
),
parked AS (
    UPDATE {table} e
    SET outbox_lane = CASE {status} WHEN 0 THEN x.next_lane WHEN 2 THEN {FAILED} WHEN 3 THEN {CANCELLED}
                                    ELSE {HOT} END,
        {bare:retry_count} = coalesce(x.attempts, {retry_count}),
        {bare:error_message} = coalesce(x.error, {error_message}),
        published_topic = coalesce(x.destination, e.published_topic),
        {bare:locked_by} = CASE WHEN x.charge < 0 OR {include:pipeline/foreign} THEN {locked_by} END,
        {bare:locked_until} = CASE WHEN x.charge < 0 OR {include:pipeline/foreign} THEN {locked_until} END,
        outbox_transaction = CASE WHEN x.charge < 0 THEN e.outbox_transaction END
    FROM outcomes x
    WHERE {include:pipeline/same_row} AND (x.next_lane <> {FAILED} OR {status} + 0 <> 0)
    RETURNING 1
),
failed AS (
    UPDATE {table} e
    SET {set_failed}, outbox_lane = {FAILED}, {bare:retry_count} = x.attempts, {bare:error_message} = x.error,
        published_topic = x.destination, {bare:locked_by} = NULL, {bare:locked_until} = NULL,
        outbox_transaction = NULL
    FROM outcomes x
    WHERE {include:pipeline/same_row} AND x.next_lane = {FAILED} AND {status} + 0 = 0
    RETURNING 1
),
recorded AS (
    INSERT INTO {own:lanes} AS l (partition, id, destination, key, is_stream, retry_at, held_by, cause)
    SELECT c.partition, c.id, c.destination, c.key, c.is_stream <> 0, now() + c.delay_ms * interval '1 ms',
           c.held_by, c.cause
    FROM changes c WHERE (SELECT k.by_others FROM locked k) = 0
    ON CONFLICT (partition, id) DO UPDATE
    SET retry_at = CASE WHEN l.id = {DELAYED} THEN least(l.retry_at, excluded.retry_at)
                        WHEN excluded.retry_at > now() THEN excluded.retry_at ELSE l.retry_at END,
        held_by = coalesce(excluded.held_by, l.held_by),
        cause = coalesce(excluded.cause, l.cause)
    WHERE excluded.retry_at > now() OR excluded.held_by IS NOT NULL
       OR (excluded.cause IS NOT NULL AND excluded.cause IS DISTINCT FROM l.cause)
)
SELECT (SELECT count(x.tid) FROM located x) - (SELECT count(*) FROM parked) - (SELECT count(*) FROM failed)
       + (SELECT k.by_others FROM locked k)
