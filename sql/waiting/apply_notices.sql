-- Takes up to :limit notices of each partition, but none about the numbers :in_memory, and makes each event's entry
-- fit its row. Returns how many it took.
WITH {include:marked/fence},
notices AS MATERIALIZED (
    SELECT n.* FROM fence p CROSS JOIN LATERAL (
        SELECT w.ctid AS tid, w.partition, w.seq, w.identity, w.state FROM {include:waiting/notices}
        AND w.seq NOT IN (SELECT unnest(:in_memory::bigint[]))
        ORDER BY w.destination, w.due_at, w.seq LIMIT :limit::bigint
    ) n
),
taken AS (DELETE FROM {waiting} w WHERE w.ctid = ANY (ARRAY(SELECT n.tid FROM notices n))),
judged AS MATERIALIZED (
    SELECT w.*, (
        SELECT CASE {include:deliveries/status}
               WHEN 0 THEN CASE WHEN coalesce(w.stream, w.left_stream) IS NOT NULL THEN 'waiting'
                                WHEN w.state = 'delayed' THEN 'delayed' END
               WHEN 1 THEN CASE WHEN w.entry IS NOT NULL AND CASE w.branch WHEN '' THEN e.outbox_deliveries @? '$.*.dead_letter_topic'
                                ELSE e.outbox_deliveries -> w.branch ? 'dead_letter_topic' END THEN 'dead-lettered' END
               WHEN 2 THEN CASE WHEN w.state = 'holding' THEN 'holding'
                                -- Its other branches go on, so it gets no entry as a whole.
                                WHEN w.branch = '' AND {include:deliveries/has_failed} THEN CASE w.state WHEN 'delayed' THEN 'delayed' END
                                ELSE 'failed' END
               WHEN 3 THEN 'cancelled' END
        FROM {table} e WHERE {same_event} AND {partition} = w.partition LIMIT 1) AS next_state
    FROM (
        SELECT w.*, o.entry, o.state, o.stream, o.left_stream, coalesce(o.branch, '') AS branch
        FROM (SELECT n.partition, n.seq, n.identity, bool_or(n.state = 'rerouted') AS is_rerouted
              FROM notices n GROUP BY 1, 2, 3) w
        LEFT JOIN LATERAL (
            SELECT o.ctid AS entry, o.state, o.stream, o.left_stream, o.branch FROM {waiting} o
            WHERE (o.seq, o.identity, o.xid) = (w.seq, w.identity, 0) AND o.partition + 0 = w.partition OFFSET 0
        ) o ON true
    ) w
),
leaving AS MATERIALIZED (
    SELECT j.entry, j.next_state FROM judged j
    WHERE j.entry IS NOT NULL AND (j.next_state IS NULL OR j.next_state IN ('failed', 'cancelled', 'dead-lettered'))
),
removed AS (
    DELETE FROM {waiting} w WHERE w.ctid = ANY (ARRAY(SELECT l.entry FROM leaving l WHERE l.next_state IS NULL))
),
set_aside AS (
    UPDATE {waiting} w
    SET state = l.next_state, destination = NULL, stream = NULL, place = NULL, due_at = NULL, cause = NULL,
        is_dead_letter = false, left_stream = CASE WHEN w.branch <> '' THEN coalesce(w.stream, w.left_stream) END
    FROM leaving l WHERE w.ctid = l.entry AND l.next_state IS NOT NULL
),
-- A branch that is retried joins the end of its stream. Another notice then has it made due, should it be the first.
returned AS (
    UPDATE {waiting} w
    SET state = 'waiting', destination = w.branch, stream = w.left_stream, left_stream = NULL, place = r.place, since = now()
    FROM (SELECT j.entry, row_number() OVER (ORDER BY j.seq) + coalesce((
                     SELECT o.place FROM {waiting} o WHERE o.partition = j.partition AND o.stream = j.left_stream
                     ORDER BY o.place DESC LIMIT 1), 0) AS place
          FROM judged j WHERE j.next_state = 'waiting' AND j.stream IS NULL) r
    WHERE w.ctid = r.entry
    RETURNING w.partition, w.seq, w.identity
),
noticed AS (INSERT INTO {waiting} (partition, seq, identity) SELECT r.* FROM returned r ON CONFLICT DO NOTHING),
added AS (
    INSERT INTO {waiting} (partition, seq, identity, xid, state, due_at, branch)
    SELECT j.partition, j.seq, j.identity, 0, j.next_state, NULL, '' FROM judged j
    WHERE j.entry IS NULL AND j.next_state IS NOT NULL
    UNION ALL
    SELECT w.partition, w.seq, w.identity, 0, 'failed', NULL::timestamptz, f.branch FROM notices w CROSS JOIN LATERAL (
        SELECT d.key AS branch FROM {table} e, jsonb_each(e.outbox_deliveries) d
        WHERE {same_event} AND {partition} = w.partition AND {status} + 0 = 2 AND d.value -> 'status' = '2' OFFSET 0) f
    ON CONFLICT DO NOTHING
),
-- The first entry that is left of each stream is due, unless it holds the stream or has a time of its own.
firsts AS MATERIALIZED (
    SELECT f.entry FROM (SELECT DISTINCT j.partition, j.stream FROM judged j WHERE j.stream IS NOT NULL) s
    CROSS JOIN LATERAL (
        SELECT o.ctid AS entry FROM {waiting} o
        WHERE o.partition = s.partition AND o.stream = s.stream AND o.ctid NOT IN (SELECT l.entry FROM leaving l)
        ORDER BY o.place LIMIT 1
    ) f
),
retried AS MATERIALIZED (SELECT j.entry FROM judged j WHERE j.state = 'holding' AND j.next_state = 'waiting'),
woken AS (
    UPDATE {waiting} w
    SET state = 'waiting', cause = NULL,
        due_at = CASE WHEN w.ctid IN (SELECT f.entry FROM firsts f) THEN timestamptz '-infinity' END
    WHERE w.ctid = ANY (ARRAY(SELECT f.entry FROM firsts f UNION ALL SELECT r.entry FROM retried r))
      AND (w.ctid IN (SELECT r.entry FROM retried r) OR (w.state || '' = 'waiting' AND w.due_at IS NULL))
),
misrouted AS (
    UPDATE {own:partitions} p SET routes = NULL
    WHERE p.partition = ANY (ARRAY(SELECT j.partition FROM judged j
                                   WHERE j.is_rerouted AND j.next_state IN ('waiting', 'holding')))
)
SELECT count(*) FROM notices
