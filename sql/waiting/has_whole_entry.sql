-- The condition that e has an entry, other than for one of its branches.
((SELECT true FROM {waiting} w WHERE {same_event} AND w.xid = 0 AND w.branch = '' LIMIT 1) IS NOT NULL)
