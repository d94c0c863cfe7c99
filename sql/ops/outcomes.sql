-- What became of each row of a change. A cancelled one may have been sent under a lease that ran out, or by an
-- instance that stamps nothing.
SELECT k.id::text, {include:ops/status_name}[k.status + 1] AS status,
       CASE WHEN k.obstacle IS NOT NULL THEN k.obstacle
            WHEN k.status = 0 AND (k.was_leased OR NOT k.is_waiting AND EXISTS (
                SELECT FROM {own:instances} i WHERE NOT i.stamps AND i.expires_at >= now())) THEN 'uncertain'
            ELSE 'changed' END AS outcome,
       k.obstacle IS NULL AND NOT :dry_run AS is_recorded
FROM locked k
UNION ALL
SELECT s.id::text, NULL, 'locked', false FROM (SELECT s.id FROM seen s EXCEPT ALL SELECT k.id FROM locked k) s
