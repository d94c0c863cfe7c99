-- What the keeper of instance $1 acts on, as rows of (kind, number, flag, text).
SELECT s.kind, s.number, s.flag, s.text FROM (
    SELECT 'i' AS kind, i.id AS number, i.distributed AS flag, NULL AS text, i.started_at AS at
    FROM {own:instances} i WHERE (i.expires_at >= now() AND NOT i.stopped) OR i.id = $1::bigint
    UNION ALL
    -- Our leases, with whether a lane is due.
    SELECT 'l', l.token, (SELECT true FROM {own:lanes} n
                          WHERE n.partition = l.partition AND n.held_by IS NULL AND n.retry_at <= now()
                          ORDER BY n.retry_at LIMIT 1), NULL, NULL
    FROM {own:leases} l WHERE l.instance = $1
    UNION ALL
    -- How many partitions are leased, with whether some belong to the dead.
    SELECT 'n', count(*), bool_or(l.instance NOT IN (SELECT i.id FROM {own:instances} i
                                                     WHERE i.expires_at >= now())), NULL, NULL
    FROM {own:leases} l
    UNION ALL
    SELECT 'p', NULL, NULL, p.destination, NULL FROM {own:pauses} p
) s
ORDER BY s.at, s.number
