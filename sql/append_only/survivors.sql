-- Looks at the rows of :segment that have the highest numbers up to :last. Returns the number to go on with, or NULL at the
-- end; how many were sent more than :retention_ms ago; and the numbers of those that were neither that nor set aside.
WITH s AS NOT MATERIALIZED (SELECT :segment::bigint AS number),
step AS MATERIALIZED (
    SELECT t.last - 20000 AS first, t.last FROM s, LATERAL (
        SELECT e.outbox_seq AS last FROM {include:append_only/in_segment} AND e.outbox_seq <= :last::bigint
        ORDER BY 1 DESC LIMIT 1) t
),
receipts AS MATERIALIZED (
    SELECT r.is_aside, unnest(r.events) AS event FROM {own:receipts} r
    WHERE r.bucket BETWEEN (SELECT t.first >> {BUCKET_BITS} FROM step t) AND (SELECT t.last >> {BUCKET_BITS} FROM step t)
      AND (r.is_aside OR r.noted_at < now() - :retention_ms::bigint * interval '1 ms')
)
SELECT (SELECT t.first - 1 FROM step t), count(*) FILTER (WHERE x.is_finished AND NOT x.is_aside),
       array_agg(x.seq) FILTER (WHERE NOT x.is_finished)
FROM (
    -- The planner takes an array for short, and so hashes it, whatever the statistics say.
    SELECT x.seq, x.event IN (SELECT unnest(ARRAY(SELECT r.event FROM receipts r))) AS is_finished,
           x.event IN (SELECT unnest(ARRAY(SELECT r.event FROM receipts r WHERE r.is_aside))) AS is_aside
    FROM s, LATERAL (SELECT e.outbox_seq AS seq, {event_hash} AS event FROM {include:append_only/in_segment}
                     AND e.outbox_seq BETWEEN (SELECT t.first FROM step t) AND (SELECT t.last FROM step t) OFFSET 0) x
    OFFSET 0
) x
