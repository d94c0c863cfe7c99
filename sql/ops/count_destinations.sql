-- CTEs that share out the counts: `destinations` has what entries name one, and `unplaced` the rest, for the caller to
-- route.
heads AS MATERIALIZED (
    SELECT q.destination, c.* FROM queues q CROSS JOIN LATERAL (
        (SELECT w.seq, w.due_at, w.since, w.cause FROM {include:waiting/first_attempts} ORDER BY w.due_at, w.seq LIMIT 1)
        UNION ALL
        (SELECT w.seq, w.due_at, w.since, w.cause FROM {include:waiting/retries} ORDER BY w.due_at, w.seq LIMIT 1)) c
),
shares (destination, backlog, held, failed, since, failed_since, first, last_failed, due_at, cause_at, cause) AS (
    SELECT x.destination, x.scale * x.events, 0, 0, x.since, NULL::timestamptz, x.first, NULL::bigint, NULL::timestamptz,
           NULL::timestamptz, NULL
    FROM entries x WHERE x.state = 'waiting'
    UNION ALL
    SELECT x.destination, 0, 0, x.scale * x.events, NULL, x.since, NULL, x.last, NULL, NULL, NULL
    FROM entries x WHERE x.state = 'holding'
    UNION ALL
    SELECT h.destination, 0, h.weight * h.events, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL FROM holds h
    UNION ALL
    SELECT h.destination, 0, 0, 0, h.since, NULL, h.seq, NULL, NULL, h.due_at, h.cause FROM heads h
    UNION ALL
    -- The lowest number need not be the longest due.
    SELECT w.destination, 0, 0, 0, NULL, NULL, NULL, NULL,
           (SELECT {include:ops/due_at} FROM {table} e WHERE {same_event} LIMIT 1), NULL, NULL
    FROM (SELECT w.* FROM {waiting} w WHERE w.state = 'waiting' ORDER BY w.seq LIMIT 1000) w
),
-- A sample may miss the few events of one destination among very many others. So then the streams that are not held are
-- counted too, up to a limit.
sampling AS MATERIALIZED (
    SELECT EXISTS (SELECT FROM entries x WHERE x.state = 'waiting' AND x.scale <> 1)
           OR EXISTS (SELECT FROM holds h WHERE h.is_cut OR h.weight > 1) AS is_sampled
),
unheld AS MATERIALIZED (
    SELECT q.destination, sum(c.events) AS events, bool_and(c.events < q.most) AS is_whole
    FROM (SELECT q.*, 5000 / count(*) OVER () + 1 AS most FROM queues q WHERE q.destination IS NOT NULL) q
    CROSS JOIN LATERAL (
        SELECT count(*) AS events FROM (
            SELECT FROM {waiting} w CROSS JOIN LATERAL (
                SELECT FROM {waiting} o WHERE o.partition = w.partition AND o.stream = w.stream OFFSET 0) o
            WHERE w.partition = q.partition AND w.destination = q.destination AND w.due_at IS NOT NULL LIMIT q.most) w
    ) c
    WHERE (SELECT is_sampled FROM sampling) GROUP BY q.destination
),
destinations AS MATERIALIZED (
    SELECT d.destination, c.free + c.held AS backlog, c.held, d.failed,
           least(d.due_at, (SELECT {include:ops/due_at} FROM {table} e WHERE e.outbox_seq = d.first LIMIT 1)) AS due_at,
           d.waits, d.since, d.cause, d.failed_since,
           (SELECT w.cause FROM {waiting} w WHERE w.seq = d.last_failed AND w.destination || '' = d.destination LIMIT 1) AS error
    FROM (SELECT s.destination, sum(s.backlog) AS backlog, least(sum(s.held), sum(s.backlog)) AS held, sum(s.failed) AS failed,
                 min(s.since) AS since, min(s.failed_since) AS failed_since, min(s.first) AS first,
                 max(s.last_failed) AS last_failed, min(s.due_at) AS due_at, count(s.cause_at) > 0 AS waits,
                 (array_agg(s.cause ORDER BY s.cause_at) FILTER (WHERE s.cause IS NOT NULL))[1] AS cause,
                 coalesce(max(s.unheld), 0) AS unheld, bool_and(s.is_whole) IS NOT FALSE AS is_whole
          FROM (SELECT s.*, NULL::numeric AS unheld, NULL::boolean AS is_whole FROM shares s
                UNION ALL
                SELECT u.destination, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, u.events, u.is_whole FROM unheld u) s
          GROUP BY s.destination) d
    CROSS JOIN LATERAL (
        SELECT d.unheld AS free, CASE WHEN d.failed > 0 THEN greatest(d.backlog - d.unheld, 0) ELSE 0 END AS held
        WHERE d.is_whole AND (SELECT is_sampled FROM sampling)
        UNION ALL
        SELECT greatest(d.backlog - d.held, d.unheld), d.held WHERE NOT (d.is_whole AND (SELECT is_sampled FROM sampling))
    ) c
),
-- Up to a thousand of each sort are read, and stand for the rest.
nameless AS MATERIALIZED (
    SELECT w.*, w.total / count(*) OVER (PARTITION BY w.sort) AS weight FROM (
        SELECT s.state AS sort, s.total, w.* FROM (
            SELECT x.state, sum(x.scale * CASE x.state WHEN 'failed' THEN x.events ELSE x.due END) AS total
            FROM entries x WHERE x.state IN ('failed', 'delayed') GROUP BY x.state) s
        CROSS JOIN LATERAL (
            (SELECT w.seq, w.identity, w.branch, w.since FROM {waiting} w WHERE s.state = 'failed' AND w.state = 'failed'
             ORDER BY w.seq DESC LIMIT 1000)
            UNION ALL
            (SELECT w.* FROM wanted p CROSS JOIN LATERAL (
                 SELECT w.seq, w.identity, w.branch, w.since FROM {include:waiting/delayed} AND w.due_at <= now()
                 ORDER BY w.destination, w.due_at OFFSET 0) w
             WHERE s.state = 'delayed' LIMIT 1000)) w
        WHERE w.seq NOT IN (SELECT n.seq FROM notices n)
        UNION ALL
        (SELECT 'noticed', count(*) OVER (), n.seq, n.identity, '', NULL FROM noticed n ORDER BY n.seq DESC LIMIT 1000)
    ) w
),
unplaced AS MATERIALIZED (
    SELECT 'pending' AS status, NULL AS sent_to, n.branches, n.route_type, n.route_topic, n.route_headers,
           sum(n.scale * n.due) AS events, min(n.new_due_at) AS due_at, NULL::timestamptz AS failed_since, NULL AS error
    FROM new n WHERE n.due > 0 GROUP BY 3, 4, 5, 6
    UNION ALL
    SELECT r.status, coalesce(nullif(w.branch, ''), r.sent_to), CASE w.branch WHEN '' THEN r.branches END,
           r.route_type, r.route_topic, r.route_headers,
           sum(w.weight), min(r.due_at), min(w.since), (array_agg(r.error ORDER BY w.seq DESC))[1]
    FROM nameless w CROSS JOIN LATERAL (
        SELECT {include:ops/status_name}[{status} + 1] AS status, {include:ops/routing}, {include:ops/due_at} AS due_at,
               left(coalesce(e.outbox_deliveries -> w.branch ->> 'error', {error_message}::text), 2000) AS error
        FROM {table} e WHERE {same_event} LIMIT 1) r
    WHERE r.status = 'failed' OR r.due_at IS NOT NULL GROUP BY 1, 2, 3, 4, 5, 6
)
