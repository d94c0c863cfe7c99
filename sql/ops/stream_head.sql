-- The first entry of each stream in which e waits, with the branch of e that waits there.
SELECT w.branch AS own_branch, h.* FROM {waiting} w CROSS JOIN LATERAL (
    SELECT h.* FROM {waiting} h WHERE h.partition = w.partition AND h.stream = w.stream ORDER BY h.place LIMIT 1
) h
WHERE {status} + 0 IN (0, 2) AND {same_event} AND w.xid = 0 AND ({is_pending} OR w.state || '' = 'waiting') OFFSET 0
