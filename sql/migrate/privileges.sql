-- What is new is no more open than the table that it serves, whatever the default privileges say, and no function
-- with the owner's rights is open at all. Other grants are left as they are.
DO $outbox$
DECLARE
    existing text[] := current_setting('outbox.existing');
    o record;
    taken record;
    heir regrole;
BEGIN
    FOR o IN SELECT own.* FROM (
        {include:migrate/own}
    ) own WHERE own.is_definer OR own.oid::text <> ALL (existing) LOOP
        FOR taken IN SELECT g.* FROM (SELECT a.grantee, a.privilege_type AS privilege FROM aclexplode(o.acl) a) g
                     WHERE {include:migrate/excess}
        LOOP
            EXECUTE format('REVOKE %s ON %s %s FROM %s CASCADE', taken.privilege, o.kind, o.name,
                           CASE taken.grantee WHEN 0 THEN 'PUBLIC' ELSE taken.grantee::regrole::text END);
            CONTINUE WHEN o.is_definer;
            -- A role that had the right through that group, and is fit for it, keeps it.
            FOR heir IN SELECT g.grantee FROM (
                SELECT r.oid AS grantee, taken.privilege FROM pg_roles r
                WHERE NOT r.rolsuper AND r.rolname !~ '^pg_' AND NOT pg_has_role(r.oid, o.owner, 'USAGE')
                  AND (taken.grantee = 0 OR pg_has_role(r.oid, taken.grantee, 'USAGE')) OFFSET 0
            ) g WHERE NOT {include:migrate/excess}
            LOOP
                EXECUTE format('GRANT %s ON %s %s TO %s', taken.privilege, o.kind, o.name, heir);
            END LOOP;
        END LOOP;
    END LOOP;
END
$outbox$;
