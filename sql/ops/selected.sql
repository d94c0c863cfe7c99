-- A CTE of the rows that match, at most :limit from each branch; NULL is no limit. :access_path is ids, time,
-- latest or queues. Only the branches of that path run, so one plan serves every search.
selected AS MATERIALIZED (
    SELECT e.ctid AS tid, {id}::text AS id, e.outbox_seq AS seq, {created_at}::timestamptz AS at FROM {events} e
    WHERE {id} = ANY (:ids) AND :access_path::text = 'ids' AND {include:ops/matches}
      AND (NOT :only_held::boolean OR {include:ops/holder} IS NOT NULL)
    UNION ALL (
        SELECT e.ctid, {id}::text, e.outbox_seq, {created_at} FROM {events} e
        WHERE :access_path = 'time' AND {include:ops/matches}
          AND {created_at} >= coalesce(:since, '-infinity') AND {created_at} < coalesce(:until, 'infinity')
        ORDER BY {created_at} DESC LIMIT :limit::bigint)
    UNION ALL
    -- The latest processed rows lie about the highest watermark, or at the end if that is old. A backlog between the
    -- two is not read.
    SELECT r.*
    FROM (SELECT max(p.watermark) + 10000 AS top FROM {own:partitions} p WHERE p.partition >= 0) p
    CROSS JOIN LATERAL (VALUES (-1::bigint, p.top), (greatest(p.top, (SELECT s.last_value FROM {own:seq} s) - 10000),
                                                     9223372036854775807)) AS u (after, upto)
    CROSS JOIN LATERAL (
        SELECT e.ctid, {id}::text, e.outbox_seq, {created_at} FROM {events} e
        WHERE e.outbox_seq > u.after AND e.outbox_seq <= u.upto AND {status} + 0 = 1
        ORDER BY e.outbox_seq DESC LIMIT :limit
    ) r
    WHERE :access_path = 'latest'
    UNION ALL (
        -- New events, and those that the waiting table names. One may be in both, or have an entry and a notice.
        (SELECT r.* FROM ({include:ops/unread}) u CROSS JOIN LATERAL (
             SELECT e.ctid, {id}::text, e.outbox_seq, {created_at} FROM {events} e
             WHERE e.outbox_seq > u.after AND e.outbox_seq <= u.upto AND {include:ops/matches}
             ORDER BY e.outbox_seq OFFSET 0) r
         WHERE :access_path = 'queues' AND NOT :only_held AND :statuses & 1 = 1
         LIMIT :limit)
        UNION
        SELECT r.*
        FROM (VALUES ('waiting', 1), ('delayed', 1), ('holding', 4), ('failed', 4), ('cancelled', 8), ('changed', 13),
                     ('rerouted', 13)) AS s (state, statuses)
        CROSS JOIN LATERAL (
            SELECT r.* FROM (SELECT w.* FROM {waiting} w WHERE w.state = s.state AND w.state > '' ORDER BY w.seq OFFSET 0) w
            CROSS JOIN LATERAL (SELECT e.ctid, {id}::text, e.outbox_seq, {created_at}::timestamptz FROM {table} e
                                WHERE {same_event} AND {include:ops/matches} OFFSET 0) r
            LIMIT :limit
        ) r
        WHERE :access_path = 'queues' AND NOT :only_held AND s.statuses & :statuses <> 0
        UNION (
            SELECT r.* FROM (SELECT w.* FROM {waiting} w WHERE w.state = 'holding' ORDER BY w.seq OFFSET 0) h
            CROSS JOIN LATERAL (SELECT w.* FROM {waiting} w WHERE w.partition = h.partition AND w.stream = h.stream
                                ORDER BY w.place OFFSET 0) w
            CROSS JOIN LATERAL (SELECT e.ctid, {id}::text, e.outbox_seq, {created_at}::timestamptz FROM {table} e
                                WHERE {same_event} AND {include:ops/matches} AND {include:ops/holder} IS NOT NULL
                                OFFSET 0) r
            WHERE :access_path = 'queues' AND :only_held
            LIMIT :limit * 32))
)
