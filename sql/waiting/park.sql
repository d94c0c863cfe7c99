-- Gives events their entries, and writes to their rows what an attempt has left, all at once. For each event:
--   :branches    empty for all of it. :destinations is where it waits for, and :bound_for where its route sends it
--   :streams     0 if it is delayed, until :deliver_us
--   :retry_ms    if its stream goes on with it, after how long; else NULL
--   :actions     for its row: NULL, or 'release' its lease, or also 'fail' it, or also 'hold' its stream
--   :attempts    with :errors, if it was charged one, and then for a branch :patches, as deliveries/patched.sql takes them
-- A row that someone has locked is left as it is, and its event tries again.
WITH {include:marked/fence},
given AS MATERIALIZED (
    SELECT w.*,
           (SELECT o.ctid FROM {waiting} o
            WHERE (o.seq, o.identity, o.xid, o.branch) = (w.seq, w.identity, 0, w.branch)) AS entry,
           CASE WHEN w.action IS NOT NULL THEN (
               SELECT e.ctid FROM {table} e WHERE {same_event} AND {include:deliveries/status} = 0
               LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED) END AS tid
    FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:numbers::bigint[]), unnest(:identities::bigint[]),
                    unnest(:destinations::text[]), unnest(:streams::bigint[]), unnest(:deliver_us::bigint[]),
                    unnest(:retry_ms::bigint[]), unnest(:causes::text[]), unnest(:actions::text[]),
                    unnest(:attempts::bigint[]), unnest(:errors::text[]), unnest(:branches::text[]),
                    unnest(:bound_for::text[]), unnest(:patches::text[]))
         WITH ORDINALITY AS w (partition, seq, identity, destination, stream, deliver_us, retry_ms, cause, action,
                               attempts, error, branch, bound_for, patch, n)
    WHERE w.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
),
patches AS MATERIALIZED (
    SELECT g.tid, jsonb_object_agg(d.key, d.value ORDER BY d.value <> '{}') AS patch,
           (array_agg(g.n ORDER BY g.action = 'release', g.attempts DESC))[1] AS worst
    FROM given g, jsonb_each(g.patch::jsonb) d WHERE g.tid IS NOT NULL GROUP BY g.tid
),
-- The row's own columns tell of the branch that is worst off.
patched AS (
    UPDATE {table} e
    SET {set_status}, outbox_deliveries = x.deliveries, outbox_transaction = NULL,
        {bare:retry_count} = CASE WHEN x.is_worst THEN (:attempts)[x.worst] ELSE {retry_count} END,
        {bare:error_message} = CASE WHEN x.is_worst THEN (:errors)[x.worst] ELSE {error_message} END,
        published_topic = CASE WHEN x.is_worst THEN (:bound_for)[x.worst] ELSE e.published_topic END
    FROM (SELECT p.tid, p.worst, x.*, {is_pending} OR (:actions)[p.worst] <> 'release' AS is_worst
          FROM patches p, {table} e, {include:deliveries/patched} WHERE e.ctid = p.tid OFFSET 0) x
    WHERE e.ctid = x.tid
    RETURNING x.tid
),
released AS (
    UPDATE {table} e
    SET {bare:retry_count} = coalesce(g.attempts, {retry_count}),
        {bare:error_message} = coalesce(g.error, {error_message}),
        published_topic = CASE WHEN g.attempts IS NULL THEN e.published_topic ELSE g.bound_for END,
        {bare:locked_by} = CASE WHEN {include:marked/foreign} THEN {locked_by} END,
        {bare:locked_until} = CASE WHEN {include:marked/foreign} THEN {locked_until} END,
        outbox_transaction = NULL
    FROM given g WHERE e.ctid = g.tid AND g.action = 'release' AND g.tid NOT IN (SELECT p.tid FROM patches p)
      AND num_nonnulls(g.attempts, {locked_by}, {locked_until}, e.outbox_transaction) > 0
),
failed_rows AS (
    UPDATE {table} e
    SET {set_failed}, {bare:retry_count} = g.attempts, {bare:error_message} = g.error, published_topic = g.bound_for,
        {bare:locked_by} = NULL, {bare:locked_until} = NULL, outbox_transaction = NULL
    FROM given g WHERE e.ctid = g.tid AND g.action IN ('fail', 'hold') AND g.branch = ''
    RETURNING g.n
),
failed AS MATERIALIZED (
    SELECT g.* FROM given g WHERE g.action IN ('fail', 'hold')
    AND CASE g.branch WHEN '' THEN g.n IN (SELECT f.n FROM failed_rows f) ELSE g.tid IN (SELECT p.tid FROM patched p) END
),
-- A failure that holds nothing leaves its stream as one by hand would.
noticed AS (
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT f.partition, f.seq, f.identity FROM failed f WHERE f.action = 'fail' ON CONFLICT DO NOTHING
),
entries AS MATERIALIZED (
    SELECT g.*,
           CASE WHEN g.stream = 0 THEN 'delayed' WHEN g.holds THEN 'holding' ELSE 'waiting' END AS state,
           CASE WHEN g.stream = 0 THEN timestamptz 'epoch' + g.deliver_us * interval '1 us'
                WHEN g.holds THEN NULL
                WHEN g.retry_ms > 0 THEN now() + g.retry_ms * interval '1 ms'
                WHEN g.retry_ms = 0 OR (g.last_place IS NULL AND g.stream IS DISTINCT FROM (:streams::bigint[])[g.n - 1])
                THEN '-infinity' END AS due_at
    FROM (SELECT g.*, g.n IN (SELECT f.n FROM failed f WHERE f.action = 'hold') AS holds,
                 (SELECT o.place FROM {waiting} o WHERE o.partition = g.partition AND o.stream = g.stream
                  ORDER BY o.place DESC LIMIT 1) AS last_place
          FROM given g WHERE g.entry IS NULL OR g.retry_ms IS NOT NULL OFFSET 0) g
),
-- An entry that holds already is from this very call, whose answer was lost.
changed AS (
    UPDATE {waiting} w SET state = x.state, due_at = x.due_at, cause = x.cause, destination = x.destination,
                           is_dead_letter = x.destination <> x.bound_for
    FROM entries x WHERE w.ctid = x.entry AND w.state || '' = 'waiting' AND x.stream <> 0
)
INSERT INTO {waiting} (partition, seq, identity, xid, state, destination, stream, place, due_at, cause, branch, is_dead_letter)
SELECT x.partition, x.seq, x.identity, 0, x.state, CASE WHEN x.stream <> 0 THEN x.destination END, nullif(x.stream, 0),
       CASE WHEN x.stream <> 0 THEN coalesce(x.last_place, 0) + x.n END, x.due_at,
       CASE WHEN x.due_at IS NOT NULL OR x.holds THEN x.cause END, x.branch, x.destination <> x.bound_for
FROM entries x WHERE x.entry IS NULL
