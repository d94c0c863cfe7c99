-- A CTE of the rows that match, at most :limit from each branch; NULL is no limit. :access_path is ids, time,
-- latest or queues. Only the branches of that path run, so one plan serves every search.
selected AS MATERIALIZED (
    SELECT e.ctid AS tid, {id}::text AS id, e.outbox_seq AS seq, {created_at}::timestamptz AS at FROM {table} e
    WHERE {id} = ANY (:ids) AND :access_path::text = 'ids' AND {include:ops/matches}
      AND (NOT :only_held::boolean OR {include:ops/holder} IS NOT NULL)
    UNION ALL (
        SELECT e.ctid, {id}::text, e.outbox_seq, {created_at} FROM {table} e
        WHERE :access_path = 'time' AND {include:ops/matches}
          AND {created_at} >= coalesce(:since, '-infinity') AND {created_at} < coalesce(:until, 'infinity')
        ORDER BY {created_at} DESC LIMIT :limit::bigint)
    UNION ALL
    -- The latest processed rows lie about the watermarks, or at the end if the horizon is pinned. A backlog
    -- between the two is not read.
    SELECT r.*
    FROM {own:partitions} p
    CROSS JOIN LATERAL (VALUES (-1::bigint, p.watermark + 10000),
                               (greatest(p.watermark + 10000, (SELECT s.last_value FROM {own:seq} s) - 10000),
                                9223372036854775807)) AS w (after, upto)
    CROSS JOIN LATERAL (
        SELECT e.ctid, {id}::text, e.outbox_seq, {created_at} FROM {table} e
        WHERE e.outbox_lane = {HOT} AND {partition} = p.partition
          AND e.outbox_seq > w.after AND e.outbox_seq <= w.upto AND {status} + 0 = 1
        ORDER BY e.outbox_seq DESC LIMIT :limit
    ) r
    WHERE :access_path = 'latest'
    UNION ALL
    -- Another relay leaves its failed rows in the hot lane. A list seeks them only at its head.
    SELECT r.*
    FROM {own:partitions} p
    CROSS JOIN LATERAL (VALUES ({HOT}, 5, p.watermark), ({DELAYED}, 1, NULL), ({FAILED}, 4, NULL),
                               ({CANCELLED}, 8, NULL)) AS q (lane, statuses, after)
    CROSS JOIN LATERAL (
        SELECT e.ctid, {id}::text, e.outbox_seq, {created_at} FROM {table} e
        WHERE e.outbox_lane = q.lane AND {partition} = p.partition
          AND e.outbox_seq > coalesce(q.after, -9223372036854775807)
          AND e.outbox_seq <= coalesce(CASE WHEN :statuses & 1 = 0 AND :limit IS NOT NULL THEN q.after + 20000 END,
                                       9223372036854775807)
          AND {include:ops/matches}
        ORDER BY e.outbox_seq LIMIT :limit
    ) r
    WHERE :access_path = 'queues' AND NOT :only_held AND q.statuses & :statuses <> 0
    UNION ALL (
        SELECT r.*
        FROM (SELECT l.partition, l.id FROM {own:lanes} l
              WHERE l.id > 0 AND (NOT :only_held OR l.held_by IS NOT NULL) ORDER BY l.since OFFSET 0) l
        CROSS JOIN LATERAL (
            SELECT e.ctid, {id}::text, e.outbox_seq, {created_at} FROM {table} e
            WHERE e.outbox_lane = l.id AND {partition} = l.partition AND {include:ops/matches}
            ORDER BY e.outbox_seq LIMIT :limit
        ) r
        WHERE :access_path = 'queues' AND :statuses & 1 = 1
        LIMIT :limit * 32)
)
