-- The first entry of the stream in which the pending row e waits, if it does.
SELECT h.* FROM {waiting} w CROSS JOIN LATERAL (
    SELECT h.* FROM {waiting} h WHERE h.partition = w.partition AND h.stream = w.stream ORDER BY h.place LIMIT 1
) h
WHERE {is_pending} AND {same_event} AND w.xid = 0 OFFSET 0
