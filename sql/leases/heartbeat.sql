-- Says that :instance lives, gives up its leases that are not among :tokens, and clears away the dead.
-- Returns whether the table is still the one that the positions were taken on.
WITH alive AS (
    INSERT INTO {own:instances} (id, expires_at, name, version, workers, delivery, distributed, stamps,
                                 published, rate, rates, trouble, routes, stopped, leases_batches)
    VALUES (:instance::bigint, now() + :lease_ms::bigint * interval '1 ms', :name, :version, :workers, :delivery,
            :distributed, :leases_events, :published, :rate, :rates, :trouble, :routes, :stopped, :leases_batches)
    ON CONFLICT (id) DO UPDATE
    SET expires_at = excluded.expires_at, published = excluded.published, rate = excluded.rate,
        rates = excluded.rates, trouble = excluded.trouble, stopped = excluded.stopped
    RETURNING id
),
dead AS (
    DELETE FROM {own:instances} WHERE id IN (
        -- Our own row is locked first, or two expired instances would each wait for the other.
        SELECT i.id FROM {own:instances} i WHERE i.expires_at < now() AND i.id <> (SELECT a.id FROM alive a)
        FOR UPDATE OF i SKIP LOCKED)
    RETURNING id
),
freed AS (
    DELETE FROM {own:leases} WHERE partition IN (
        SELECT l.partition FROM {own:leases} l
        WHERE CASE WHEN l.instance = :instance THEN l.token <> ALL (:tokens::bigint[])
                   ELSE l.instance IN (SELECT d.id FROM dead d)
                        OR l.instance NOT IN (SELECT i.id FROM {own:instances} i) END
        FOR UPDATE SKIP LOCKED)
)
SELECT m.origin = {include:leases/origin}, m.partitions, m.deployment, set_config('synchronous_commit', 'off', true)
FROM {own:schema} m
