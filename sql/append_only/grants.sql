-- After append_only/convert.sql, the new table gets the old one's owner and grants, and no others. The roles that may
-- publish get what they now need, and only they may write to the aside table.
DO $outbox$
DECLARE
    old pg_class := (SELECT c FROM pg_class c WHERE c.oid = {table_regclass});
    statement text;
BEGIN
    IF current_setting('outbox.converts', true) IS DISTINCT FROM 'on' THEN
        RETURN;
    END IF;
    FOR statement IN
        WITH made AS (
            SELECT c.oid, c.oid::regclass AS name, c.relkind, c.relacl, c.relowner FROM pg_class c
            WHERE c.relnamespace = old.relnamespace AND (c.oid = {named_oid} OR c.relname = ANY (
                {segment_names} || ARRAY[{text:seq}, {text:segment_seq}, {text:receipts}, {text:receipts_seq}]))
        ), publishers AS (
            SELECT g.grantee FROM pg_class c, aclexplode(c.relacl) g
            WHERE c.oid = {regclass:leases} AND g.privilege_type = 'DELETE'
        ), rights (step, form, privileges, name, grantee) AS (
            SELECT 1, 'REVOKE %s ON %s FROM %s', 'ALL', m.name, g.grantee FROM made m, aclexplode(m.relacl) g
            WHERE g.grantee <> m.relowner
            UNION ALL
            SELECT 2, 'ALTER TABLE %2$s OWNER TO %3$s', NULL, m.name, old.relowner FROM made m WHERE m.relkind <> 'S'
            UNION ALL
            SELECT x.* FROM (SELECT NULL::name, old.relacl
                             UNION ALL
                             SELECT a.attname, a.attacl FROM pg_attribute a WHERE a.attrelid = old.oid) AS a (name, acl),
                 aclexplode(a.acl) g, concat(g.privilege_type, CASE WHEN a.name IS NOT NULL THEN format(' (%I)', a.name) END) AS p,
                 LATERAL (VALUES (3, 'GRANT %s ON %s TO %s', p, {named_oid}, g.grantee),
                                 (CASE WHEN g.privilege_type <> 'SELECT' AND g.grantee <> old.relowner THEN 3 END,
                                  'REVOKE %s ON %s FROM %s', p, old.oid::regclass, g.grantee)) x
            UNION ALL
            SELECT 4, 'GRANT %s ON %s TO %s', replace(n.privileges, ' ', ', '),
                   format('%I.%I', {schema_text}, n.name)::regclass, p.grantee
            FROM publishers p, ({include:append_only/rights} UNION ALL VALUES ({text:seq}, 'SELECT USAGE')) AS n (name, privileges)
        )
        SELECT format(r.form, r.privileges, r.name, CASE r.grantee WHEN 0 THEN 'PUBLIC' ELSE r.grantee::regrole::text END)
        FROM rights r WHERE r.step IS NOT NULL ORDER BY r.step
    LOOP
        EXECUTE statement;
    END LOOP;

    -- So that migrate/privileges.sql leaves them as they now are.
    PERFORM set_config('outbox.existing', (current_setting('outbox.existing')::text[] || array_agg(o.oid::text))::text, false),
            set_config('outbox.converts', 'off', true)
    FROM ({include:migrate/own}) o WHERE o.kind <> 'FUNCTION' AND {table_regclass}::oid::text = ANY (current_setting('outbox.existing')::text[]);
END
$outbox$;
