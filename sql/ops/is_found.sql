-- The condition that e is the selected row s. A marked table finds it by its address, and a segment by its number.
e.ctid = s.tid AND e.outbox_seq = s.seq AND {identity} = s.identity
