-- A subquery x: the branches of e, and its status, once a relay's p.patch is applied. The patch has a member for each
-- destination that the routes give e, with what is new of it. Of other destinations, only those that have it or failed stay.
LATERAL (
    SELECT x.deliveries, CASE WHEN x.status <> 1 AND {status} <> 0 AND NOT ({status} = 2 AND {include:deliveries/has_failed})
                              THEN {status}::int ELSE x.status END AS status
    FROM (SELECT x.deliveries, {include:deliveries/summed} AS status FROM (
        SELECT jsonb_strip_nulls(CASE WHEN e.outbox_deliveries IS NULL THEN p.patch ELSE (
            SELECT jsonb_object_agg(k.name, coalesce(e.outbox_deliveries -> k.name, '{}') || coalesce(p.patch -> k.name, '{}'))
            FROM jsonb_object_keys(e.outbox_deliveries || p.patch) AS k (name)
            WHERE p.patch ? k.name OR e.outbox_deliveries -> k.name -> 'status' IN ('1', '2')) END) AS deliveries
        OFFSET 0) x OFFSET 0) x
) x
