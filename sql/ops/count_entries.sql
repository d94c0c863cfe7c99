-- CTEs that count the waiting table. An event that has a notice counts by its row, in `noticed`, and any other by its
-- entry, in `entries`.
notices AS MATERIALIZED (
    SELECT DISTINCT w.seq, w.identity FROM unnest(ARRAY['changed', 'rerouted']) AS s (state)
    CROSS JOIN LATERAL (SELECT w.* FROM {include:ops/in_state} ORDER BY w.seq LIMIT 16000) w
),
noticed AS MATERIALIZED (
    SELECT w.*, r.* FROM notices w CROSS JOIN LATERAL (
        SELECT {status}::int AS status, {include:ops/due_at} AS due_at FROM {table} e
        WHERE {same_event} AND ({status} + 0 = 2 OR ({is_pending} AND {include:waiting/has_entry})) LIMIT 1
    ) r
),
-- A state with more than 50,000 entries is cut into a hundred windows, each of which is judged by its first entries.
windows AS MATERIALIZED (
    SELECT s.state, s.first + ((s.last - s.first + 1.0) * i / s.count)::bigint AS first,
           s.first + ((s.last - s.first + 1.0) * (i + 1) / s.count)::bigint - 1 AS last,
           CASE s.count WHEN 1 THEN 50001 ELSE 40 END AS most
    FROM (SELECT s.state,
                 (SELECT w.seq FROM {include:ops/in_state} ORDER BY w.seq LIMIT 1) AS first,
                 (SELECT w.seq FROM {include:ops/in_state} ORDER BY w.seq DESC LIMIT 1) AS last,
                 coalesce((SELECT 100 FROM {include:ops/in_state} ORDER BY w.seq OFFSET 50000 LIMIT 1), 1) AS count
          FROM unnest(ARRAY['waiting', 'delayed', 'holding', 'failed']) AS s (state) OFFSET 0) s,
         generate_series(0, s.count - 1) AS i
    WHERE s.first IS NOT NULL
),
entries AS MATERIALIZED (
    SELECT s.state, g.*, CASE WHEN g.seen < s.most THEN 1 ELSE
               ((SELECT w.seq FROM {include:ops/in_state} AND w.seq <= s.last ORDER BY w.seq DESC LIMIT 1) - g.start + 1.0)
               / (g.reached - g.start + 1) END AS scale
    FROM windows s CROSS JOIN LATERAL (
        SELECT w.destination, sum(count(*)) OVER () AS seen, min(min(w.seq)) OVER () AS start,
               max(max(w.seq)) OVER () AS reached, min(w.seq) FILTER (WHERE w.counts) AS first,
               max(w.seq) FILTER (WHERE w.counts) AS last,
               count(*) FILTER (WHERE w.counts) AS events, count(*) FILTER (WHERE w.counts AND w.due_at <= now()) AS due,
               count(*) FILTER (WHERE w.counts AND w.due_at > '-infinity') AS retrying, min(w.since) AS since,
               min(w.due_at) FILTER (WHERE w.counts AND w.due_at <= now()) AS due_at,
               array_agg(w.seq) FILTER (WHERE w.counts AND w.branch <> '') AS branched
        FROM (SELECT w.seq, w.destination, w.branch, w.due_at, w.since, w.seq NOT IN (SELECT n.seq FROM notices n) AS counts
              FROM {include:ops/in_state} AND w.seq BETWEEN s.first AND s.last ORDER BY w.seq LIMIT s.most) w
        GROUP BY w.destination
    ) g
),
oldest_holds AS MATERIALIZED (
    SELECT w.*, r.* FROM (SELECT w.* FROM {waiting} w WHERE w.state = 'holding' ORDER BY w.seq LIMIT 300) w
    CROSS JOIN LATERAL (SELECT {id}::text AS id, left({key}, 500) AS key FROM {table} e
                        WHERE {same_event} AND {include:deliveries/status} = 2 LIMIT 1) r
),
holding AS MATERIALIZED (
    SELECT x.destination, sum(x.scale * x.events) AS events FROM entries x WHERE x.state = 'holding' GROUP BY x.destination
),
-- A hold stands for `weight` of its destination's.
holds AS MATERIALIZED (
    SELECT h.*, f.branched, f.seen = h.most AS is_cut, f.events * CASE WHEN f.seen < h.most THEN 1 ELSE greatest(
               ((SELECT o.seq FROM {waiting} o WHERE o.partition = h.partition AND o.stream = h.stream
                 ORDER BY o.place DESC LIMIT 1) - f.first + 1.0) / (f.reached - f.first + 1), 1) END AS events
    FROM (SELECT h.*, 50000 / count(*) OVER () AS most,
                 greatest((SELECT x.events FROM holding x WHERE x.destination = h.destination)
                          / count(*) OVER (PARTITION BY h.destination), 1) AS weight
          FROM oldest_holds h) h
    CROSS JOIN LATERAL (
        SELECT count(*) AS seen, min(o.seq) AS first, max(o.seq) AS reached,
               count(*) FILTER (WHERE o.counts) AS events, array_agg(o.seq) FILTER (WHERE o.counts AND o.branch <> '') AS branched
        FROM (SELECT o.seq, o.branch, o.state = 'waiting' AND o.seq NOT IN (SELECT n.seq FROM notices n) AS counts FROM {waiting} o
              WHERE o.partition = h.partition AND o.stream = h.stream AND o.place > h.place
              ORDER BY o.place LIMIT h.most) o
    ) f
),
-- An event counts for each of its destinations, but only once in a total. This is what that takes off.
repeats AS MATERIALIZED (
    SELECT r.total, sum(r.extra)::numeric AS events FROM (
        SELECT x.total, sum(x.scale) - max(x.scale) AS extra
        FROM (SELECT CASE x.state WHEN 'waiting' THEN 'backlog' ELSE 'failed' END, x.scale::float8, unnest(x.branched) FROM entries x
              UNION ALL
              SELECT 'held', h.weight::float8, unnest(h.branched) FROM holds h) AS x (total, scale, seq)
        GROUP BY x.total, x.seq
    ) r GROUP BY r.total
)
