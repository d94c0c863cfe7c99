-- The event with the one id in :ids, and how many wait behind it if it holds its stream.
SELECT {include:ops/summary},
       {include:batches/locked_by} AS locked_by, {include:batches/locked_until} AS locked_until,
       e.published_topic IS NOT NULL AS attempted, {include:ops/in_flight} AS in_flight,
       b.events AS holds_back, b.seen = 200000 AS holds_back_cut
FROM {events} e CROSS JOIN LATERAL (
    SELECT count(*) AS seen, count(DISTINCT o.seq) FILTER (WHERE o.state = 'waiting') AS events FROM (
        SELECT o.* FROM {waiting} w CROSS JOIN LATERAL (
            SELECT o.seq, o.state FROM {waiting} o
            WHERE o.partition = w.partition AND o.stream = w.stream AND o.place > w.place ORDER BY o.place OFFSET 0) o
        WHERE {status} + 0 = 2 AND {same_event} AND w.xid = 0 AND {include:ops/holds} IS NOT NULL LIMIT 200000) o
) b
WHERE {id} = ANY (:ids)
