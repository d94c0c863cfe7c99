-- Gives entries to the rows that schema version 3 kept waiting by their column outbox_lane. It holds up no writer, and
-- may be run again. The column stays, unused, as applications may have come to name it.

DO $outbox$
BEGIN
    IF to_regclass(format('%I.%I', {schema_text}, {text:old_lanes})) IS NULL THEN
        RETURN;
    END IF;
    -- A row in a stream's lane keeps its stream, its place and its back-off. One in a destination's lane does not say
    -- which stream it is of, so it is read again, as are the new ones.
    WITH unfinished AS MATERIALIZED (
        SELECT {partition} AS partition, e.outbox_seq AS seq, {identity} AS identity, e.outbox_lane AS lane,
               {status} AS status, {deliver_at}::timestamptz AS deliver_at
        FROM {table} e WHERE {status} <> 1 AND e.outbox_seq <> 0
    ),
    sorted AS MATERIALIZED (
        SELECT r.*, l.id AS stream, l.destination, l.retry_at, l.cause, l.since,
               CASE WHEN r.status = 3 THEN 'cancelled'
                    WHEN r.status = 2 THEN CASE WHEN l.id IS NULL THEN 'failed' ELSE 'holding' END
                    WHEN l.id IS NOT NULL THEN 'waiting'
                    WHEN r.lane = -2 AND r.deliver_at IS NOT NULL THEN 'delayed' END AS state,
               row_number() OVER (PARTITION BY r.partition, l.id ORDER BY r.status DESC, r.seq) AS place
        FROM unfinished r
        LEFT JOIN {own:old_lanes} h ON r.status = 2 AND h.partition = r.partition AND h.held_by = r.seq
        LEFT JOIN {own:old_lanes} l ON l.partition = r.partition AND l.is_stream
                                       AND l.id = CASE WHEN r.status = 0 THEN r.lane ELSE h.id END
    ),
    rewound AS (
        UPDATE {own:partitions} p SET watermark = least(p.watermark, u.seq - 1)
        FROM (SELECT s.partition, min(s.seq) AS seq FROM sorted s WHERE s.state IS NULL GROUP BY 1) u
        WHERE u.partition = p.partition
    )
    INSERT INTO {waiting} (partition, seq, identity, xid, state, destination, stream, place, due_at, cause, since)
    SELECT s.partition, s.seq, s.identity, 0, s.state, left(s.destination, 500), s.stream,
           CASE WHEN s.stream IS NOT NULL THEN s.place END,
           CASE WHEN s.state = 'delayed' THEN least(s.deliver_at, '9999-12-31')
                WHEN s.state = 'waiting' AND s.place = 1
                THEN CASE WHEN s.retry_at > now() THEN s.retry_at ELSE '-infinity' END END,
           CASE WHEN s.place = 1 THEN substring(s.cause FROM {include:ops/without_response}) END, coalesce(s.since, now())
    FROM sorted s WHERE s.state IS NOT NULL
    ON CONFLICT DO NOTHING;
END
$outbox$;

-- What an HTTP receiver answered may quote the payload, so only the event's own row keeps it.
UPDATE {own:changes} c SET old_error = split_part(c.old_error, ':', 1) WHERE c.old_error ~ '^HTTP [0-9][^:]*:';

UPDATE {own:schema} SET compatible = greatest(compatible, 6);
