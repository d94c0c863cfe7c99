-- The condition that e is pending for a destination, and has no entry for that, whatever became of its others.
({status} + 0 IN (0, 2) AND e.outbox_deliveries IS NOT NULL AND EXISTS (
    SELECT FROM jsonb_object_keys(e.outbox_deliveries) AS w (branch)
    WHERE {include:deliveries/status} = 0 AND NOT EXISTS (
        SELECT FROM {waiting} o WHERE (o.seq, o.identity, o.xid) = (e.outbox_seq, {identity}, 0) AND o.branch IN ('', w.branch)
        OFFSET 0)
    OFFSET 0))
