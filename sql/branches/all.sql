-- The branches of e, as in outbox_deliveries. Until a relay has written those, its entries and the :plans name them.
coalesce(e.outbox_deliveries, CASE WHEN NOT {include:ops/recorded} AND {status} IN (0, 3) THEN
    coalesce(:plans::jsonb -> {id}::text -> 'branches', '{}')
    || coalesce((SELECT jsonb_object_agg(w.branch, '{}'::jsonb) FROM {waiting} w
                 WHERE {same_event} AND w.xid = 0 AND w.branch <> ''), '{}') END)
