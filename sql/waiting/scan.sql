-- The first entries of streams that are due, as rows of (stream, reference, is a branch, is a dead letter).
-- For each queue, :orders is 'oldest' (from
-- the number :froms on), 'newest' or 'retries'; its streams share :limits, and none gets more than :stream_limits.
-- If a stream has more entries, its last row has no reference. One whose row is not pending is left a notice.
WITH heads AS MATERIALIZED (
    SELECT DISTINCT ON (h.stream) q.n, q.partition, h.*,
           least(greatest(q.most / count(*) OVER (PARTITION BY q.n), 1), q.stream_most) AS length
    FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:destinations::text[]), unnest(:orders::text[]),
                    unnest(:froms::bigint[]), unnest(:limits::bigint[]), unnest(:stream_limits::bigint[]))
         WITH ORDINALITY AS q (partition, destination, taken_by, first, most, stream_most, n)
    CROSS JOIN LATERAL (
        (SELECT w.stream, w.place, w.seq FROM {include:waiting/first_attempts}
         AND (w.due_at, w.seq) >= ('-infinity', q.first) AND q.taken_by = 'oldest'
         AND w.stream NOT IN (SELECT unnest(:busy_streams::bigint[])) ORDER BY w.due_at, w.seq LIMIT q.most)
        UNION ALL
        (SELECT w.stream, w.place, w.seq FROM {include:waiting/first_attempts} AND q.taken_by = 'newest'
         AND w.stream NOT IN (SELECT unnest(:busy_streams)) ORDER BY w.due_at DESC, w.seq DESC LIMIT q.most)
        UNION ALL
        (SELECT w.stream, w.place, w.seq FROM {include:waiting/retries} AND w.due_at <= now() AND q.taken_by = 'retries'
         AND w.stream NOT IN (SELECT unnest(:busy_streams)) ORDER BY w.due_at, w.seq LIMIT q.most)
    ) h
    WHERE q.partition = ANY ({include:marked/leased}) AND {include:marked/sees_all}
    ORDER BY h.stream, h.place
),
entries AS MATERIALIZED (
    SELECT h.n, h.seq AS head_seq, h.stream, w.*, CASE WHEN w.may_go THEN (
               SELECT {include:marked/reference} FROM {table} e
               WHERE {same_event} AND {include:deliveries/status} = 0 AND {partition} = w.partition LIMIT 1) END AS reference
    FROM heads h CROSS JOIN LATERAL (
        SELECT o.partition, o.seq, o.identity, o.place, o.branch, o.is_dead_letter,
               o.state = 'waiting' AND (o.due_at > now()) IS NOT TRUE
               AND row_number() OVER (ORDER BY o.place) <= h.length AS may_go
        FROM (SELECT o.* FROM {waiting} o WHERE o.partition = h.partition AND o.stream = h.stream AND o.place >= h.place
              ORDER BY o.place LIMIT h.length + 1) o
    ) w
),
noticed AS (
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT x.partition, x.seq, x.identity FROM entries x WHERE x.may_go AND x.reference IS NULL ON CONFLICT DO NOTHING
)
SELECT x.stream, x.reference, x.branch <> '', x.is_dead_letter FROM entries x ORDER BY x.n, x.head_seq, x.stream, x.place
