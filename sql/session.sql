-- The settings that every other statement assumes.
-- $1 for this transaction only, $2 the statement timeout in ms, $3 whether to pin the plans to indexes.
SELECT pg_catalog.count(pg_catalog.set_config(s.name, s.value, $1::boolean))
FROM (VALUES ('statement_timeout', $2::text, true),
             ('TimeZone', 'UTC', true),
             ('DateStyle', 'ISO, YMD', true),
             ('IntervalStyle', 'postgres', true),
             ('bytea_output', 'hex', true),
             ('standard_conforming_strings', 'on', true),
             ('default_transaction_isolation', 'read committed', true),
             ('jit', 'off', true),
             ('plan_cache_mode', 'force_generic_plan', $3::boolean),
             ('max_parallel_workers_per_gather', '0', $3),
             ('enable_seqscan', 'off', $3),
             ('enable_bitmapscan', 'off', $3),
             ('enable_hashjoin', 'off', $3),
             ('enable_mergejoin', 'off', $3),
             ('enable_material', 'off', $3),
             ('enable_memoize', 'off', $3)) AS s (name, value, wanted)
WHERE s.wanted
