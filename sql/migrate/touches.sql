-- What else in the database the added columns and tables, and the publisher's writes, can affect: a warning each.
WITH own AS (
    {include:migrate/own}
), outbox AS (
    SELECT c.oid, c.reltype, c.relname FROM pg_class c WHERE c.oid = (SELECT min(o.outbox) FROM own o)
)
SELECT format('trigger %I, which calls %s, %s', t.tgname, t.tgfoid::regprocedure, concat_ws('; it ',
    CASE WHEN x.sees_rows THEN 'will see the added columns: if it uses the whole row, as with pg_notify near its '
                               'limit of 8000 bytes or with NEW.*, the statement that fires it can fail' END,
    CASE WHEN x.on_update AND cardinality(t.tgattr::int2[]) = 0 THEN 'will fire for each lease and mark'
         WHEN x.on_update THEN 'will fire for each lease or mark that writes one of its columns' END,
    CASE WHEN x.on_delete THEN 'will fire when sent rows are deleted' END))
FROM outbox b JOIN pg_trigger t ON t.tgrelid = b.oid,
     LATERAL (SELECT t.tgtype & 1 > 0 OR t.tgnewtable IS NOT NULL OR t.tgoldtable IS NOT NULL AS sees_rows,
                     t.tgtype & 8 > 0 AS on_delete, t.tgtype & 16 > 0 AS on_update) x
WHERE NOT t.tgisinternal AND t.tgenabled <> 'D' AND t.tgfoid NOT IN (SELECT o.oid FROM own o)
  AND (x.sees_rows OR x.on_update OR x.on_delete)
UNION ALL
SELECT format('rule %I %s', r.rulename,
              CASE r.ev_type WHEN '2' THEN 'will apply to each lease and mark'
                             WHEN '4' THEN 'will apply when sent rows are deleted'
                             ELSE 'will see the added columns, if it uses the whole row' END)
FROM outbox b JOIN pg_rewrite r ON r.ev_class = b.oid WHERE r.ev_enabled <> 'D'
UNION ALL
SELECT format('foreign key %I of %s refers to the table, so deleting a sent row %s', k.conname, k.conrelid::regclass,
              CASE WHEN k.confdeltype = 'c' THEN 'deletes rows there' WHEN k.confdeltype IN ('n', 'd')
                   THEN 'changes rows there' ELSE 'fails while a row there refers to it' END)
FROM outbox b JOIN pg_constraint k ON k.confrelid = b.oid AND k.conparentid = 0
UNION ALL
SELECT DISTINCT format('%s uses the table''s row type, which gets the added columns',
                       pg_describe_object(d.classid, d.objid, d.objsubid))
FROM outbox b JOIN pg_type y ON y.oid = b.reltype
JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid IN (y.oid, y.typarray) AND d.deptype = 'n'
UNION ALL
SELECT DISTINCT format('%s reads whole rows of the table, which get the added columns',
                       pg_describe_object('pg_class'::regclass, r.ev_class, 0))
FROM outbox b JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = b.oid
JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
WHERE r.ev_class <> b.oid AND strpos(r.ev_action::text, format(':varattno 0 :vartype %s ', b.reltype)) > 0
UNION ALL
SELECT format('function %s names the table and may take all of its columns, the added ones too', f.oid::regprocedure)
FROM outbox b, pg_proc f
WHERE f.pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
  AND f.oid NOT IN (SELECT o.oid FROM own o)
  AND f.prosrc ~* ('(?<!\w)' || regexp_replace(b.relname, '(\W)', '\\\1', 'g') || '(?!\w)')
  AND f.prosrc ~* '(select|returning|\.)\s*\*|%rowtype'
UNION ALL
SELECT DISTINCT format('role %s may read only named columns, so its SELECT * will be refused for the added ones',
                       g.grantee::regrole)
FROM outbox b JOIN pg_attribute a ON a.attrelid = b.oid, aclexplode(a.attacl) g
WHERE g.privilege_type = 'SELECT' AND NOT has_table_privilege(g.grantee, b.oid, 'SELECT') AND g.grantee <> 0
UNION ALL
SELECT format('publication %I will carry %s; whoever reads it must expect them', p.pubname,
              CASE WHEN x.takes_new THEN 'the new tables and columns, and the publisher''s writes'
                   ELSE 'the publisher''s writes, and the added columns unless it lists its own' END)
FROM pg_publication p,
     LATERAL (SELECT p.puballtables OR EXISTS (
         SELECT FROM pg_depend d JOIN pg_depend m USING (classid, objid) JOIN pg_namespace n ON n.oid = m.refobjid
         WHERE d.refclassid = p.tableoid AND d.refobjid = p.oid AND m.refclassid = n.tableoid
           AND n.nspname = {schema_text}) AS takes_new) x
WHERE x.takes_new OR EXISTS (SELECT FROM outbox b JOIN pg_publication_rel r ON r.prrelid = b.oid WHERE r.prpubid = p.oid)
UNION ALL
SELECT format('event trigger %I may fire for the statements of migrate', v.evtname)
FROM pg_event_trigger v
WHERE v.evtenabled <> 'D' AND v.evtevent LIKE 'ddl%' AND v.evtfoid NOT IN (SELECT o.oid FROM own o)
  AND coalesce(v.evttags && ARRAY['CREATE TABLE', 'ALTER TABLE', 'CREATE FUNCTION', 'CREATE TRIGGER', 'CREATE INDEX'], true)
UNION ALL
SELECT format('default privileges open new tables to %s; on what migrate makes, each keeps only the rights that it has '
              'on the table that the events are written to',
              string_agg(DISTINCT CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END, ', '))
FROM pg_default_acl d LEFT JOIN pg_namespace n ON n.oid = d.defaclnamespace, aclexplode(d.defaclacl) g
WHERE pg_get_userbyid(d.defaclrole) = current_user AND d.defaclobjtype = 'r' AND g.grantee <> d.defaclrole
  AND coalesce(n.nspname = {schema_text}, true)
HAVING count(*) > 0
