-- What the waiting table has for our partitions, as rows of (kind, partition, name, cause, first and last number, ms
-- until it is due).
WITH RECURSIVE wanted AS MATERIALIZED (SELECT unnest({include:marked/leased}) AS partition),
{include:waiting/queues}
SELECT 'first', q.partition, q.destination, f.cause, f.seq,
       (SELECT w.seq FROM {include:waiting/first_attempts} ORDER BY w.due_at DESC, w.seq DESC LIMIT 1), 0::bigint
FROM queues q,
     LATERAL (SELECT w.seq, w.cause FROM {include:waiting/first_attempts} ORDER BY w.due_at, w.seq LIMIT 1) f
UNION ALL
SELECT 'retry', q.partition, q.destination, r.cause, 0, 0, ceil(extract(epoch FROM r.due_at - now()) * 1000)::bigint
FROM queues q, LATERAL (SELECT w.due_at, w.cause FROM {include:waiting/retries} ORDER BY w.due_at LIMIT 1) r
UNION ALL
SELECT 'delayed', p.partition, NULL, NULL, 0, 0, ceil(extract(epoch FROM d.due_at - now()) * 1000)::bigint
FROM wanted p, LATERAL (SELECT w.due_at FROM {include:waiting/delayed} ORDER BY w.destination, w.due_at LIMIT 1) d
UNION ALL
SELECT 'notices', p.partition, NULL, NULL, 0, 0, 0
FROM wanted p, LATERAL (SELECT FROM {include:waiting/notices} ORDER BY w.destination, w.due_at LIMIT 1) n
UNION ALL
SELECT 'streams', p.partition, NULL, NULL, 0, 0, 0
FROM wanted p, LATERAL (SELECT FROM {waiting} w WHERE w.partition = p.partition AND w.stream IS NOT NULL
                        ORDER BY w.stream LIMIT 1) s
UNION ALL
SELECT 'misrouted', p.partition, NULL, NULL, 0, 0, 0 FROM {own:partitions} p
WHERE p.partition = ANY (ARRAY(SELECT x.partition FROM wanted x)) AND p.routes IS DISTINCT FROM :routes::bigint
UNION ALL
SELECT 'pause', NULL, p.destination, NULL, 0, 0, 0 FROM {own:pauses} p
