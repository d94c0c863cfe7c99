-- CTEs that end in `new`: the pending events that have no entry, by kind. Up to :sample are counted one by one.
unread AS MATERIALIZED (
    SELECT u.*, h.* FROM (
        SELECT u.*, CASE WHEN u.upto < 9223372036854775807 THEN :sample::int / count(*) OVER () + 1
                         ELSE coalesce((SELECT 1000 FROM {rows} e WHERE e.outbox_seq > u.after
                                        ORDER BY e.outbox_seq OFFSET :sample LIMIT 1), :sample + 1) END AS most
        FROM ({include:ops/unread}) u OFFSET 0
    ) u CROSS JOIN LATERAL ({include:ops/weigh}) h
),
-- The rest of a long range is cut into windows that narrow towards its end, where the pending rows are if the stored
-- position is old. Each window is judged by its first rows.
new AS MATERIALIZED (
    SELECT 1 AS scale, q.seen, q.reached, q.due, q.delayed, q.due_at, q.new_due_at,
           q.branches, q.route_type, q.route_topic, q.route_headers
    FROM unread q
    UNION ALL
    SELECT CASE WHEN t.seen < u.most THEN 1 ELSE (u.upto - u.after)::numeric / (t.reached - u.after) END, t.*
    FROM (SELECT DISTINCT q.reached, q.upto, q.most FROM unread q WHERE q.seen = q.most) q
    CROSS JOIN LATERAL (
        SELECT e.outbox_seq AS seq FROM {rows} e
        WHERE e.outbox_seq > q.reached AND e.outbox_seq <= least(q.upto, {MAX_SEQ})
        ORDER BY e.outbox_seq DESC LIMIT 1
    ) last
    CROSS JOIN LATERAL (
        SELECT last.seq - ((last.seq - q.reached) * power(1e-6::float8, i / 40::float8))::bigint AS after,
               last.seq - CASE WHEN i = 39 THEN 0 ELSE
                   ((last.seq - q.reached) * power(1e-6::float8, (i + 1) / 40::float8))::bigint END AS upto,
               CASE WHEN q.upto < 9223372036854775807 THEN greatest(q.most / 40, 16) ELSE 100 END AS most
        FROM generate_series(0, 39) AS i
        OFFSET 0
    ) u
    CROSS JOIN LATERAL ({include:ops/weigh}) t
)
