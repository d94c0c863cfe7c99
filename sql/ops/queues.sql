-- How many events wait, and for what: one row of totals, with the oldest holds and each destination's share.
-- It reads a bounded number of rows, and takes the density of what it has read to stand for the rest.
WITH RECURSIVE wanted AS (SELECT p.partition FROM {own:partitions} p WHERE p.partition >= 0),
{include:waiting/queues},
{include:ops/count_new},
{include:ops/count_entries},
{include:ops/count_destinations},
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
          SELECT CASE r.total WHEN 'backlog' THEN -r.events END, 0, CASE r.total WHEN 'failed' THEN -r.events END, NULL, false
          FROM repeats r
          UNION ALL
          SELECT 0, 0, 0, d.due_at, false FROM destinations d
          UNION ALL
          SELECT 0, 0, 0, NULL, h.is_cut OR h.weight > 1 FROM holds h) AS s (due, delayed, failed, due_at, is_estimated)
)
SELECT (SELECT m.partitions FROM {own:schema} m) AS partitions, now() AS time, d.due::bigint AS backlog,
       least((SELECT coalesce(sum(d.held), 0) FROM destinations d)
             - (SELECT coalesce(sum(r.events), 0) FROM repeats r WHERE r.total = 'held'), d.due)::bigint AS held,
       d.delayed::bigint AS delayed, d.failed::bigint AS failed, d.is_estimated AS estimated,
       {include:ops/age} AS oldest_age_seconds,
       greatest((SELECT count(*) FROM holds), (SELECT sum(d.failed) FROM destinations d))::bigint AS held_streams,
       (SELECT coalesce(sum(x.scale * x.retrying), 0)::bigint FROM entries x WHERE x.state = 'waiting')
           AS retrying_streams,
       (SELECT coalesce(json_agg(h), '[]') FROM (
            SELECT w.id, w.destination, w.key, to_char(w.since, {include:ops/time_format}) AS since, w.cause,
                   w.events::bigint AS events
            FROM holds w ORDER BY w.since, w.seq LIMIT 20
        ) h) AS holds,
       (SELECT json_agg(d) FROM (
            SELECT d.destination, d.backlog, d.held, d.failed, {include:ops/age} AS age, d.waits, d.cause, d.error,
                   to_char(d.since, {include:ops/time_format}) AS since,
                   to_char(d.failed_since, {include:ops/time_format}) AS failed_since
            FROM destinations d
        ) d) AS placed,
       (SELECT json_agg(d) FROM (
            SELECT d.status, d.sent_to, d.branches, d.route_type, d.route_topic, d.route_headers, d.events,
                   {include:ops/age} AS age, to_char(d.failed_since, {include:ops/time_format}) AS failed_since,
                   substring(d.error FROM {include:ops/without_response}) AS error
            FROM unplaced d
        ) d) AS unplaced
FROM sums d
