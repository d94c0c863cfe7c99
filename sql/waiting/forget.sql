-- Removes the entries of events that were delivered. Where one was due, the next of its stream now is.
WITH {include:marked/fence},
gone AS (
    DELETE FROM {waiting} w WHERE w.ctid = ANY (ARRAY(
        SELECT (SELECT o.ctid FROM {waiting} o WHERE (o.seq, o.identity, o.xid, o.branch) = (g.seq, g.identity, 0, g.branch))
        FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:numbers::bigint[]), unnest(:identities::bigint[]),
                        unnest(:branches::text[])) AS g (partition, seq, identity, branch)
        WHERE g.partition = ANY (ARRAY(SELECT f.partition FROM fence f))))
    RETURNING w.ctid AS tid, w.partition, w.stream, w.place, w.due_at
)
UPDATE {waiting} w SET due_at = '-infinity'
WHERE w.state || '' = 'waiting' AND w.due_at IS NULL AND w.ctid = ANY (ARRAY(
    SELECT (SELECT o.ctid FROM {waiting} o
            WHERE o.partition = g.partition AND o.stream = g.stream AND o.place > g.place
              AND o.ctid NOT IN (SELECT x.tid FROM gone x)
            ORDER BY o.place LIMIT 1)
    FROM gone g WHERE g.due_at IS NOT NULL))
