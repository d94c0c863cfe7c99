-- What the keeper of :instance acts on, as rows of (kind, number, flag).
SELECT s.kind, s.number, s.flag FROM (
    SELECT 'instance' AS kind, i.id AS number, i.distributed AS flag, i.started_at AS at
    FROM {own:instances} i WHERE (i.expires_at >= now() AND NOT i.stopped) OR i.id = :instance::bigint
    UNION ALL
    -- Ours, with whether the partition has a notice.
    SELECT 'lease', p.token, (SELECT true FROM {include:waiting/notices} ORDER BY w.destination, w.due_at LIMIT 1), NULL
    FROM {own:leases} p WHERE p.instance = :instance
    UNION ALL
    -- How many partitions are leased, with whether some belong to the dead.
    SELECT 'count', count(*), bool_or(l.instance NOT IN (SELECT i.id FROM {own:instances} i
                                                         WHERE i.expires_at >= now())), NULL
    FROM {own:leases} l
) s
ORDER BY s.at, s.number
