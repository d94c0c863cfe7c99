-- Says that this instance lives, gives up the leases that it no longer lists, and clears away the dead.
-- Returns whether the table is still the one that its watermarks were taken on.
-- $1 id, $2 tokens, $3 lease in ms, $4 name, $5 version, $6 workers, $7 delivery, $8 distributed, $9 stamps,
-- $10 published, $11 rate, $12 trouble, $13 routes, $14 stopped.
WITH alive AS (
    INSERT INTO {own:instances} (id, expires_at, name, version, workers, delivery, distributed, stamps,
                                 published, rate, trouble, routes, stopped)
    VALUES ($1::bigint, now() + $3::bigint * interval '1 ms', $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
    ON CONFLICT (id) DO UPDATE
    SET expires_at = excluded.expires_at, published = excluded.published, rate = excluded.rate,
        trouble = excluded.trouble, stopped = excluded.stopped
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
        WHERE CASE WHEN l.instance = $1 THEN l.token <> ALL ($2::bigint[])
                   ELSE l.instance IN (SELECT d.id FROM dead d)
                        OR l.instance NOT IN (SELECT i.id FROM {own:instances} i) END
        FOR UPDATE SKIP LOCKED)
)
SELECT m.origin = {own:origin}(), m.partitions, m.deployment, set_config('synchronous_commit', 'off', true)
FROM {own:schema} m
