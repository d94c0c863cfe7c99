-- The condition that e has an entry.
((SELECT true FROM {waiting} w WHERE {same_event} AND w.xid = 0 LIMIT 1) IS NOT NULL)
