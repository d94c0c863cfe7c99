-- How many events wait, and for what: one row of totals, the oldest holds, and the waiting destinations.
-- It reads a bounded number of rows, and takes the density of what it has read to stand for the rest.
WITH RECURSIVE wanted AS (SELECT p.partition FROM {own:partitions} p WHERE p.partition >= 0),
{include:waiting/queues},
unread AS MATERIALIZED (
    SELECT u.*, h.* FROM (
        SELECT u.*, CASE WHEN u.upto = 9223372036854775807 THEN 16000 ELSE 16000 / count(*) OVER () + 1 END AS most
        FROM ({include:ops/unread}) u
    ) u CROSS JOIN LATERAL ({include:ops/weigh}) h
),
-- The rest of a long range is cut into windows that narrow towards its end, where the pending rows are if the stored
-- position is old. Each window is judged by its first rows.
new AS MATERIALIZED (
    SELECT 1 AS scale, q.due, q.delayed, q.due_at FROM unread q
    UNION ALL
    SELECT CASE WHEN t.seen < u.most THEN 1 ELSE (u.upto - u.after)::numeric / (t.reached - u.after) END,
           t.due, t.delayed, t.due_at
    FROM unread q
    CROSS JOIN LATERAL (
        SELECT e.outbox_seq AS seq FROM {rows} e
        WHERE q.seen = q.most AND e.outbox_seq > q.reached AND e.outbox_seq <= least(q.upto, {MAX_SEQ})
        ORDER BY e.outbox_seq DESC LIMIT 1
    ) last
    CROSS JOIN LATERAL (
        SELECT last.seq - ((last.seq - q.reached) * power(1e-6::float8, i / 40::float8))::bigint AS after,
               last.seq - CASE WHEN i = 39 THEN 0 ELSE
                   ((last.seq - q.reached) * power(1e-6::float8, (i + 1) / 40::float8))::bigint END AS upto,
               greatest(q.most / 40, 16) AS most
        FROM generate_series(0, 39) AS i
        OFFSET 0
    ) u
    CROSS JOIN LATERAL ({include:ops/weigh}) t
),
-- An event that has a notice counts by its row, and any other by its entry.
notices AS MATERIALIZED (
    SELECT DISTINCT w.seq, w.identity FROM unnest(ARRAY['changed', 'rerouted']) AS s (state)
    CROSS JOIN LATERAL (SELECT w.* FROM {waiting} w WHERE w.state = s.state AND w.state > '' ORDER BY w.seq LIMIT 16000) w
),
noticed AS MATERIALIZED (
    SELECT r.* FROM notices w CROSS JOIN LATERAL (
        SELECT {status}::int AS status, {include:ops/due_at} AS due_at FROM {table} e
        WHERE {same_event} AND ({status} + 0 = 2 OR ({is_pending} AND {include:waiting/has_entry})) LIMIT 1
    ) r
),
sampled AS MATERIALIZED (
    SELECT s.state, g.* FROM unnest(ARRAY['waiting', 'delayed', 'holding', 'failed']) AS s (state)
    CROSS JOIN LATERAL (
        SELECT w.destination, count(*) AS seen, min(w.seq) AS first, max(w.seq) AS reached,
               count(*) FILTER (WHERE w.counts) AS events, count(*) FILTER (WHERE w.counts AND w.due_at <= now()) AS due,
               count(*) FILTER (WHERE w.counts AND w.due_at > '-infinity') AS retrying, min(w.since) AS since,
               min(w.due_at) FILTER (WHERE w.counts AND w.due_at <= now()) AS due_at
        FROM (SELECT w.*, w.seq NOT IN (SELECT n.seq FROM notices n) AS counts FROM {waiting} w
              WHERE w.state = s.state AND w.state > '' ORDER BY w.seq LIMIT 50000) w
        GROUP BY w.destination
    ) g
),
entries AS MATERIALIZED (
    SELECT s.*, CASE WHEN sum(s.seen) OVER state < 50000 THEN 1 ELSE
                    ((SELECT w.seq FROM {waiting} w WHERE w.state = s.state AND w.state > '' ORDER BY w.seq DESC LIMIT 1)
                     - min(s.first) OVER state + 1.0) / (max(s.reached) OVER state - min(s.first) OVER state + 1)
                END AS scale
    FROM sampled s WINDOW state AS (PARTITION BY s.state)
),
oldest_holds AS MATERIALIZED (
    SELECT w.*, r.* FROM (SELECT w.* FROM {waiting} w WHERE w.state = 'holding' ORDER BY w.seq LIMIT 300) w
    CROSS JOIN LATERAL (SELECT {id}::text AS id, left({key}, 500) AS key FROM {table} e
                        WHERE {same_event} AND {status} + 0 = 2 LIMIT 1) r
),
holds AS MATERIALIZED (
    SELECT h.*, f.seen = h.most AS is_cut, f.events * CASE WHEN f.seen < h.most THEN 1 ELSE greatest(
               ((SELECT o.seq FROM {waiting} o WHERE o.partition = h.partition AND o.stream = h.stream
                 ORDER BY o.place DESC LIMIT 1) - f.first + 1.0) / (f.reached - f.first + 1), 1) END AS events,
           greatest((SELECT sum(x.scale * x.events) FROM entries x WHERE x.state = 'holding') / h.total, 1) AS weight
    FROM (SELECT h.*, count(*) OVER () AS total, 50000 / count(*) OVER () AS most FROM oldest_holds h) h
    CROSS JOIN LATERAL (
        SELECT count(*) AS seen, min(o.seq) AS first, max(o.seq) AS reached,
               count(*) FILTER (WHERE o.state = 'waiting' AND o.seq NOT IN (SELECT n.seq FROM notices n)) AS events
        FROM (SELECT o.seq, o.state FROM {waiting} o
              WHERE o.partition = h.partition AND o.stream = h.stream AND o.place > h.place
              ORDER BY o.place LIMIT h.most) o
    ) f
),
destinations AS MATERIALIZED (
    SELECT d.destination, sum(d.events) AS events, coalesce(min(d.since), now()) AS since,
           array_agg(d.partition) FILTER (WHERE d.partition IS NOT NULL) AS partitions
    FROM (SELECT q.destination, q.partition, 0 AS events, NULL::timestamptz AS since FROM queues q
          WHERE q.destination IS NOT NULL
          UNION ALL
          SELECT x.destination, NULL, x.scale * x.events, x.since FROM entries x WHERE x.state = 'waiting'
          UNION ALL
          SELECT h.destination, NULL, -h.weight * h.events, NULL FROM holds h) d
    GROUP BY d.destination HAVING count(d.partition) > 0
),
sums AS MATERIALIZED (
    SELECT sum(s.due) AS due, sum(s.delayed) AS delayed, sum(s.failed) AS failed, min(s.due_at) AS due_at,
           bool_or(s.is_estimated) AS is_estimated
    FROM (SELECT n.scale * n.due, n.scale * n.delayed, 0, n.due_at, n.scale <> 1 FROM new n
          UNION ALL
          SELECT count(n.due_at), count(*) FILTER (WHERE n.status = 0 AND n.due_at IS NULL),
                 count(*) FILTER (WHERE n.status = 2), min(n.due_at), (SELECT count(*) FROM notices) >= 16000
          FROM noticed n
          UNION ALL
          SELECT x.scale * CASE x.state WHEN 'waiting' THEN x.events WHEN 'delayed' THEN x.due ELSE 0 END,
                 x.scale * CASE x.state WHEN 'delayed' THEN x.events - x.due ELSE 0 END,
                 x.scale * CASE WHEN x.state IN ('holding', 'failed') THEN x.events ELSE 0 END,
                 CASE x.state WHEN 'delayed' THEN x.due_at END, x.scale <> 1
          FROM entries x
          UNION ALL
          SELECT 0, 0, 0, min((SELECT {include:ops/due_at} FROM {table} e WHERE {same_event} LIMIT 1)), false
          FROM (SELECT w.* FROM {waiting} w WHERE w.state = 'waiting' ORDER BY w.seq LIMIT 1000) w
          UNION ALL
          SELECT 0, 0, 0, NULL, h.is_cut OR h.weight > 1 FROM holds h) AS s (due, delayed, failed, due_at, is_estimated)
)
SELECT (SELECT m.partitions FROM {own:schema} m) AS partitions, now() AS time, s.due::bigint AS backlog,
       least((SELECT coalesce(sum(h.weight * h.events), 0) FROM holds h), s.due)::bigint AS held,
       s.delayed::bigint AS delayed, s.failed::bigint AS failed, s.is_estimated AS estimated,
       CASE WHEN s.due_at IS NOT NULL
            THEN extract(epoch FROM now() - least(greatest(s.due_at, 'epoch'), now()))::float8 END AS oldest_age_seconds,
       (SELECT coalesce(sum(h.weight), 0)::bigint FROM holds h) AS held_streams,
       (SELECT coalesce(sum(x.scale * x.retrying), 0)::bigint FROM entries x WHERE x.state = 'waiting')
           AS retrying_streams,
       (SELECT coalesce(json_agg(h), '[]') FROM (
            SELECT w.id, w.destination, w.key, {include:ops/since} AS since, w.cause, w.events::bigint AS events
            FROM holds w ORDER BY w.since, w.seq LIMIT 20
        ) h) AS holds,
       (SELECT coalesce(json_agg(d), '[]') FROM (
            SELECT w.destination, {include:ops/since} AS since, (
                       SELECT c.cause FROM (SELECT unnest(w.partitions), w.destination) AS q (partition, destination)
                       CROSS JOIN LATERAL (
                           (SELECT w.due_at, w.cause FROM {include:waiting/first_attempts}
                            ORDER BY w.due_at, w.seq LIMIT 1)
                           UNION ALL
                           (SELECT w.due_at, w.cause FROM {include:waiting/retries} ORDER BY w.due_at, w.seq LIMIT 1)) c
                       WHERE c.cause IS NOT NULL ORDER BY c.due_at LIMIT 1) AS cause,
                   greatest(w.events, 1)::bigint AS events
            FROM (SELECT d.* FROM destinations d WHERE d.events >= 1 OR s.is_estimated
                  ORDER BY d.since, d.destination LIMIT 20) w
        ) d) AS waiting
FROM sums s
