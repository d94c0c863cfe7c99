-- The settings that every other statement assumes. With :is_local they last for this transaction only.
-- With :pins_plans, statements are planned once, as nested loops over indexes.
SELECT pg_catalog.count(pg_catalog.set_config(s.name, s.value, :is_local::boolean))
FROM (VALUES ('statement_timeout', :timeout_ms::text, true),
             ('lock_timeout', :lock_ms::text, :lock_ms <> '0'),
             ('TimeZone', 'UTC', true),
             ('DateStyle', 'ISO, YMD', true),
             ('IntervalStyle', 'postgres', true),
             ('bytea_output', 'hex', true),
             ('standard_conforming_strings', 'on', true),
             ('default_transaction_isolation', 'read committed', true),
             ('jit', 'off', true),
             ('plan_cache_mode', 'force_generic_plan', :pins_plans::boolean),
             ('max_parallel_workers_per_gather', '0', :pins_plans),
             ('enable_seqscan', 'off', :pins_plans),
             ('enable_bitmapscan', 'off', :pins_plans),
             ('enable_hashjoin', 'off', :pins_plans),
             ('enable_mergejoin', 'off', :pins_plans),
             ('enable_material', 'off', :pins_plans),
             ('enable_memoize', 'off', :pins_plans)) AS s (name, value, wanted)
WHERE s.wanted
