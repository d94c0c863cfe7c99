-- The table still has the sequence, the triggers and the indexes that migrate gave it.
WITH sequence AS (
    SELECT s.*, s.seqrelid::regclass AS name FROM pg_catalog.pg_sequence s
    WHERE s.seqrelid = to_regclass(format('%I.%I', {schema_text}, {text:seq}))
),
triggers AS (
    SELECT n.name, n.host::regclass, t.tgenabled
    FROM (VALUES ({text:number}, {named_oid}), ({text:refile}, {table_oid}), ({text:reroute}, {table_oid}),
                 ({text:renumber}, {table_oid}), ({text:deleted}, {table_oid}), ({text:truncated}, {table_oid}),
                 ({text:drawing}, to_regclass(format('%I.%I', {schema_text}, {text:leases}))),
                 ({text:restore}, to_regclass(format('%I.%I', {schema_text}, {text:partitions})))
          UNION ALL SELECT {text:erase}, {table_oid} WHERE {is_append_only}) AS n (name, host)
    LEFT JOIN pg_catalog.pg_trigger t ON t.tgrelid = n.host AND t.tgname = n.name::name
),
facts AS (
    SELECT NOT EXISTS (SELECT FROM triggers t WHERE t.host = {table_oid} AND t.tgenabled IS NOT NULL) AS is_replaced,
           'run `outbox migrate`, or the script that `outbox migrate --print` gives' AS migrate
)
SELECT 'stop', format('table %s is not the one that was migrated: it was replaced by a copy, or lost its triggers',
                      {table_oid}), f.migrate
FROM facts f WHERE f.is_replaced
UNION ALL
SELECT CASE WHEN t.name IN ({text:restore}, {text:drawing}) THEN 'stop' ELSE 'problem' END,
       format('trigger %I is %s', t.name, CASE WHEN t.tgenabled IS NULL THEN 'missing' ELSE 'disabled' END),
       CASE WHEN t.tgenabled IS NULL THEN f.migrate
            ELSE format('`outbox migrate` mends that, and finds the rows that were changed meanwhile; if there are '
                        'none, then as the table''s owner, run ALTER TABLE %s ENABLE TRIGGER %I;', t.host, t.name) END
FROM triggers t, facts f WHERE NOT f.is_replaced AND coalesce(t.tgenabled, 'D') NOT IN ('O', 'A')
UNION ALL
SELECT n.level, format('index %I is missing or invalid', n.name), f.migrate
FROM (VALUES ('problem', {text:order}, {table_oid}, true), ('warning', {text:created}, {table_oid}, true),
             ('problem', {text:segments_order}, {named_oid}, {is_append_only}),
             ('problem', {text:aside_id}, {table_oid}, {is_append_only})) AS n (level, name, host, is_needed),
     facts f
WHERE NOT f.is_replaced AND n.is_needed
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_index i
                  WHERE i.indexrelid = to_regclass(format('%I.%I', {schema_text}, n.name))
                    AND i.indrelid = n.host AND i.indisvalid)
UNION ALL
SELECT 'problem', format('segment %I is missing or detached, so inserts may fail', n.name), f.migrate
FROM unnest({segment_names}) AS n (name), facts f
WHERE {is_append_only} AND NOT EXISTS (SELECT FROM pg_catalog.pg_inherits i WHERE i.inhparent = {named_oid}
                                       AND i.inhrelid = to_regclass(format('%I.%I', {schema_text}, n.name)))
UNION ALL
SELECT 'stop', format('row-level security may hide rows of %s from this role', r.name),
       format('as the table''s owner, run ALTER TABLE %s DISABLE ROW LEVEL SECURITY;', r.name)
FROM unnest(ARRAY[{text:aside}, {text:receipts}] || {segment_names}) AS n (name),
     to_regclass(format('%I.%I', {schema_text}, n.name)) AS r (name)
WHERE {is_append_only} AND row_security_active(r.name)
UNION ALL
SELECT 'stop', format('sequence %I is missing', {text:highest}), f.migrate
FROM facts f WHERE to_regclass(format('%I.%I', {schema_text}, {text:highest})) IS NULL
UNION ALL
SELECT 'stop',
       format('sequence %s has %s, so its numbers need not follow the order of the inserts', s.name,
              CASE WHEN s.seqcache > 1 THEN 'CACHE ' || s.seqcache WHEN s.seqcycle THEN 'CYCLE'
                   ELSE 'INCREMENT ' || s.seqincrement END),
       format('as the table''s owner, run ALTER SEQUENCE %s CACHE 1 INCREMENT 1 NO CYCLE;', s.name)
FROM sequence s WHERE s.seqcache > 1 OR s.seqcycle OR s.seqincrement < 0
UNION ALL
SELECT 'warning', format('table %s is unlogged, so a crash or a failover loses its events', {table_oid}),
       format('as the table''s owner, run ALTER TABLE %s SET LOGGED;', {table_oid})
FROM pg_catalog.pg_class c WHERE c.oid = {table_oid} AND c.relpersistence = 'u'
