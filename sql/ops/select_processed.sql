-- A CTE of the first :limit processed rows with numbers below :after_seq, the highest first. It reads neither a long
-- backlog, nor the rows that wait.
processed AS MATERIALIZED (
    (SELECT r.*
     FROM (SELECT p.top, greatest(p.top, s.last_value - 10000) AS tail, greatest((s.last_value - p.top) / 500, 10000) AS step
           FROM (SELECT max(p.watermark) + 10000 AS top FROM {own:partitions} p WHERE p.partition >= 0) p, {own:seq} s) p
     CROSS JOIN LATERAL (
         SELECT u.after, least(u.upto, :after_seq::bigint - 1) AS upto FROM (
             SELECT p.tail, 9223372036854775807
             UNION ALL
             -- Far above the stored positions, a stretch counts as backlog if it begins as one.
             SELECT greatest(n - p.step, p.top), n FROM generate_series(p.tail, p.top + 1, -p.step) AS n
             WHERE n - p.step < :after_seq AND (
                 SELECT bool_or(f.status = 1) FROM (
                     SELECT {status}::int AS status FROM {events} e WHERE e.outbox_seq > greatest(n - p.step, p.top)
                     ORDER BY e.outbox_seq LIMIT 8) f)
             UNION ALL
             SELECT 0, p.top
         ) AS u (after, upto) OFFSET 0
     ) u
     -- The gaps between the entries.
     CROSS JOIN LATERAL (
         SELECT w.seq AS after, lag(w.seq, 1, u.upto + 1) OVER (ROWS UNBOUNDED PRECEDING) AS before FROM (
             (SELECT w.seq FROM {waiting} w
              WHERE w.seq > u.after AND w.seq <= u.upto AND w.xid = 0 ORDER BY w.seq DESC)
             UNION ALL SELECT u.after) w
     ) g
     CROSS JOIN LATERAL (
         SELECT {include:ops/found} FROM {events} e
         WHERE e.outbox_seq > g.after AND e.outbox_seq < g.before AND {status} + 0 = 1 ORDER BY e.outbox_seq DESC OFFSET 0
     ) r
     WHERE :access_path::text = 'processed' AND g.before - g.after > 1
     LIMIT :limit::bigint)
    UNION
    -- These have an entry though they are processed: by hand, until the notice is taken, or as dead letters.
    SELECT r.* FROM unnest(ARRAY['changed', 'dead-lettered']) AS s (state) CROSS JOIN LATERAL (
        SELECT r.* FROM (SELECT DISTINCT ON (w.seq) w.seq, w.identity FROM {include:ops/in_state} AND w.seq < :after_seq
                         ORDER BY w.seq DESC OFFSET 0) w
        CROSS JOIN LATERAL (SELECT {include:ops/found} FROM {table} e WHERE {same_event} AND {status} + 0 = 1 OFFSET 0) r
        LIMIT :limit
    ) r
    WHERE :access_path = 'processed'
)
