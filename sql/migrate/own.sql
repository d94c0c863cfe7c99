-- The outbox table and all that migrate makes for it. `kind` and `name` are as GRANT takes them.
-- `serves` lists the tables that the object must be no more open than: the outbox table, and its sources.
WITH home AS (
    SELECT n.oid, n.nspname, {named_oid}::oid AS outbox FROM pg_namespace n WHERE n.nspname = {schema_text}
), copier AS (
    -- The names that sources/install.sql gives.
    SELECT f.oid FROM home h JOIN pg_proc f ON f.pronamespace = h.oid
    WHERE f.prorettype = 'trigger'::regtype
      AND regexp_replace(f.proname, '_[0-9]+$', '') IN ({text:copy}, 'outbox_' || md5({text:copy}) || '_copy')
), object AS (
    SELECT c.oid, CASE c.relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS kind,
           format('%I.%I', h.nspname, c.relname) AS name, c.relowner AS owner, c.relacl AS acl, false AS is_definer
    FROM home h JOIN pg_class c ON c.relnamespace = h.oid
    WHERE c.oid = h.outbox
       OR c.relname IN ({text:seq}, {text:highest}, {text:schema}, {text:partitions}, {text:instances}, {text:leases},
                        {text:lanes}, {text:pauses}, {text:changes}, {text:changes_seq}, {text:alarms}, {text:batches},
                        {text:batches_seq}, {text:history})
       OR (c.relname = {text:events} AND c.relkind = 'v'
           AND to_regprocedure(format('%I.%I()', h.nspname, {text:event_rows})) IS NOT NULL)
       OR ({is_append_only} AND c.relname = ANY (
           {segment_names} || ARRAY[{text:aside}, {text:segment_seq}, {text:receipts}, {text:receipts_seq}]))
    UNION ALL
    SELECT f.oid, 'FUNCTION', format('%I.%I(%s)', h.nspname, f.proname, oidvectortypes(f.proargtypes)), f.proowner,
           coalesce(f.proacl, acldefault('f', f.proowner)), f.prosecdef
    FROM home h JOIN pg_proc f ON f.pronamespace = h.oid
    WHERE f.oid IN (SELECT c.oid FROM copier c)
       OR f.proname IN ({text:refile}, {text:reroute}, {text:origin}, {text:rewind}, {text:recover}, {text:draw},
                        {text:drawing}, {text:next_number}, {text:number}, {text:deleted}, {text:restore},
                        {text:sees_all}, {text:event_rows}, {text:json_member}, {text:as_jsonb}, {text:pair_headers}, {text:time_text})
       OR ({is_append_only} AND f.proname = {text:erase})
), source AS (
    SELECT array_agg(DISTINCT t.tgrelid) AS tables
    FROM copier c JOIN pg_trigger t ON t.tgfoid = c.oid WHERE t.tgparentid = 0
)
SELECT x.*, h.outbox, CASE WHEN x.oid = h.outbox THEN s.tables ELSE h.outbox || s.tables END AS serves
FROM object x, home h, source s
