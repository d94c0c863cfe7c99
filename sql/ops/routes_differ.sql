-- Whether every partition is worked, or was last, under other routes than those with the fingerprints :routes and
-- :full_routes. Without :knows_urls only the first counts.
SELECT coalesce(bool_and(CASE WHEN :knows_urls::boolean THEN p.full_routes <> :full_routes::bigint
                              ELSE p.routes <> :routes::bigint END), false)::int
FROM {own:partitions} p WHERE p.full_routes IS NOT NULL
