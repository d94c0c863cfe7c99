-- Whether `g.privilege` on the object `o` of migrate/own.sql is more than `g.grantee` may do on the tables served.
-- Reading needs the right to read them. Changing the publisher's state needs a publisher's rights, to read and
-- update them. A right counts only if row-level security leaves it whole. No one needs a function that has the
-- owner's rights, but the owner of a table that it is a trigger of.
CASE WHEN g.grantee = o.owner THEN false
     WHEN o.is_definer THEN NOT EXISTS (SELECT FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid
                                        WHERE t.tgfoid = o.oid AND c.relowner = g.grantee)
     WHEN o.kind = 'FUNCTION' AND g.grantee = 0 THEN false
     ELSE EXISTS (
    SELECT FROM pg_class s, unnest(
        CASE WHEN o.oid = o.outbox OR g.privilege = 'SELECT' THEN ARRAY[g.privilege]
             WHEN g.privilege IN ('INSERT', 'UPDATE', 'DELETE', 'USAGE', 'EXECUTE') THEN ARRAY['SELECT', 'UPDATE']
             ELSE ARRAY['SELECT', 'UPDATE', g.privilege] END) AS needed
    WHERE s.oid = ANY (o.serves) AND NOT (has_table_privilege(g.grantee, s.oid, needed) AND (
        NOT s.relrowsecurity
        OR EXISTS (SELECT FROM pg_roles r WHERE r.oid = g.grantee AND (r.rolsuper OR r.rolbypassrls))
        OR (pg_has_role(g.grantee, s.relowner, 'USAGE') AND NOT s.relforcerowsecurity)
        OR (SELECT coalesce(bool_or(p.polpermissive AND x.passes_all) AND bool_and(p.polpermissive OR x.passes_all),
                            false)
            FROM pg_policy p, coalesce(p.polqual, p.polwithcheck) AS test,
                 LATERAL (SELECT CASE WHEN starts_with(test::text, '{CONST ') THEN pg_get_expr(test, 0) = 'true'
                                      ELSE false END AS passes_all) x
            WHERE p.polrelid = s.oid
              AND p.polcmd::text IN ('*', CASE needed WHEN 'SELECT' THEN 'r' WHEN 'INSERT' THEN 'a'
                                                      WHEN 'UPDATE' THEN 'w' WHEN 'DELETE' THEN 'd' END)
              AND EXISTS (SELECT FROM unnest(p.polroles) AS role
                          WHERE role = 0 OR pg_has_role(g.grantee, role, 'USAGE'))))))
END
