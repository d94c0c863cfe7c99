-- How many events wait, and for what: one row of totals, the oldest holds, and the waiting destinations.
-- It reads a bounded number of rows. The head of each queue is counted; the rest is cut into windows that narrow
-- towards its end, where a pinned horizon leaves the pending rows, and each window is judged by its first rows.
-- Of very many lanes, it takes the oldest and a few others to stand for the rest.
WITH lanes AS MATERIALIZED (
    SELECT count(*) AS total, count(l.held_by) AS held,
           count(*) FILTER (WHERE l.is_stream AND l.held_by IS NULL AND l.cause IS NOT NULL) AS retrying,
           count(*) FILTER (WHERE l.is_stream AND l.held_by IS NULL) AS streams,
           count(*) FILTER (WHERE NOT l.is_stream) AS destinations
    FROM (SELECT l.held_by, l.is_stream, l.cause FROM {own:lanes} l WHERE l.id + 0 > 0 LIMIT 200000) l
),
sampled AS MATERIALIZED (
    SELECT l.*, greatest(k.total / 300.0, 1) AS weight
    FROM lanes n
    CROSS JOIN LATERAL (VALUES (true, true, n.held), (true, false, n.streams), (false, false, n.destinations))
        AS k (is_stream, is_held, total)
    CROSS JOIN LATERAL (
        SELECT l.* FROM (SELECT l.* FROM {own:lanes} l WHERE l.id + 0 > 0 LIMIT 200000) l
        WHERE k.total > 0 AND l.is_stream = k.is_stream AND (l.held_by IS NOT NULL) = k.is_held
        ORDER BY l.since, l.held_by LIMIT 300
    ) l
),
queues AS MATERIALIZED (
    SELECT p.partition, k.lane::bigint, k.after, 1 AS weight, false AS is_held,
           greatest(16000 / {partition_count}, 32) AS most, k.windows
    FROM {own:partitions} p
    CROSS JOIN LATERAL (VALUES ({HOT}, p.watermark, greatest(640 / greatest({partition_count}, 16), 8)),
                               ({FAILED}, NULL, 1), ({DELAYED}, NULL, 1)) AS k (lane, after, windows)
    UNION ALL
    SELECT s.partition, s.id, NULL, s.weight, s.held_by IS NOT NULL, 16000 / count(*) OVER (), 1 FROM sampled s
),
heads AS MATERIALIZED (
    SELECT q.*, h.* FROM queues q
    CROSS JOIN LATERAL (VALUES (coalesce(q.after, -9223372036854775807), 9223372036854775807, q.most))
        AS w (after, upto, most)
    CROSS JOIN LATERAL ({include:ops/weigh}) h
),
parts AS (
    SELECT q.partition, q.lane, q.is_held, q.weight AS scale, q.failed, q.due, q.delayed, q.due_at FROM heads q
    UNION ALL
    SELECT q.partition, q.lane, q.is_held,
           q.weight * CASE WHEN t.seen < w.most THEN 1 ELSE (w.upto - w.after)::numeric / (t.reached - w.after) END,
           t.failed, t.due, t.delayed, t.due_at
    FROM heads q
    CROSS JOIN LATERAL (
        SELECT e.outbox_seq AS seq FROM {table} e
        WHERE q.seen = q.most AND e.outbox_lane = q.lane AND {partition} = q.partition
        ORDER BY e.outbox_seq DESC LIMIT 1
    ) last
    CROSS JOIN LATERAL (
        SELECT last.seq - ((last.seq - q.reached) * power(1e-6::float8, i::float8 / q.windows))::bigint AS after,
               last.seq - CASE WHEN i + 1 = q.windows THEN 0 ELSE
                   ((last.seq - q.reached) * power(1e-6::float8, (i + 1)::float8 / q.windows))::bigint END AS upto,
               greatest(q.most / q.windows, 16) AS most
        FROM generate_series(0, q.windows - 1) AS i
        OFFSET 0
    ) w
    CROSS JOIN LATERAL ({include:ops/weigh}) t
),
sums AS MATERIALIZED (
    SELECT p.partition, p.lane, p.is_held, sum(p.scale * p.due) AS due, sum(p.scale * p.delayed) AS delayed,
           sum(p.scale * p.failed) AS failed, min(p.due_at) AS due_at, bool_or(p.scale <> 1) AS estimated
    FROM parts p GROUP BY 1, 2, 3
)
SELECT (SELECT m.partitions FROM {own:schema} m) AS partitions, now() AS time,
       coalesce(sum(s.due), 0)::bigint AS backlog, coalesce(sum(s.due) FILTER (WHERE s.is_held), 0)::bigint AS held,
       coalesce(sum(s.delayed), 0)::bigint AS delayed, coalesce(sum(s.failed), 0)::bigint AS failed,
       coalesce(bool_or(s.estimated), false) AS estimated,
       extract(epoch FROM now() - least(greatest(min(s.due_at), 'epoch'), now()))::float8
           * sign(nullif(count(s.due_at), 0)) AS oldest_age_seconds,
       (SELECT n.held FROM lanes n) AS held_streams, (SELECT n.retrying FROM lanes n) AS retrying_streams,
       (SELECT coalesce(json_agg(h), '[]') FROM (
            SELECT {include:ops/holder_id} AS id, left(l.destination, 2000) AS destination, left(l.key, 2000) AS key,
                   {include:ops/lane_since} AS since, substring(l.cause FROM {include:ops/without_response}) AS cause,
                   (SELECT (s.due / l.weight)::bigint FROM sums s
                    WHERE s.partition = l.partition AND s.lane = l.id) AS events
            FROM (SELECT l.* FROM sampled l WHERE l.held_by IS NOT NULL ORDER BY l.since, l.held_by LIMIT 20) l
        ) h) AS holds,
       (SELECT coalesce(json_agg(d), '[]') FROM (
            SELECT left(l.destination, 2000) AS destination, min({include:ops/lane_since}) AS since,
                   substring((array_agg(l.cause ORDER BY l.cause IS NULL, l.retry_at DESC))[1]
                             FROM {include:ops/without_response}) AS cause,
                   sum(s.due)::bigint AS events
            FROM sampled l JOIN sums s ON s.partition = l.partition AND s.lane = l.id
            WHERE l.held_by IS NULL AND s.due > 0
            GROUP BY l.destination ORDER BY 2 LIMIT 20
        ) d) AS waiting
FROM sums s
