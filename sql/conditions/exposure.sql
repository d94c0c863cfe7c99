-- Roles that may do more with what migrate made than with the table that it serves.
WITH own AS (
    {include:migrate/own}
), judged AS (
    SELECT o.kind, o.name, g.grantee, g.privilege, {include:migrate/excess} AS is_excess
    FROM own,
         LATERAL (SELECT a.grantee, a.privilege_type AS privilege FROM aclexplode(own.acl) a) g,
         -- A publisher needs no right on a source. It is the role that asks, or one that marks events and adds none.
         LATERAL (SELECT own.oid, own.kind, own.name, own.owner, own.is_definer, own.outbox,
                         CASE WHEN pg_get_userbyid(g.grantee) = current_user THEN NULL
                              WHEN has_table_privilege(g.grantee, own.outbox, 'UPDATE') AND g.grantee <> 0
                                   AND NOT has_table_privilege(g.grantee, own.outbox, 'INSERT')
                              THEN array_remove(ARRAY[own.outbox], own.oid)
                              ELSE own.serves END AS serves) o
), exposed AS (
    SELECT CASE j.grantee WHEN 0 THEN 'PUBLIC' ELSE j.grantee::regrole::text END AS role, j.kind, j.name,
           CASE WHEN bool_and(j.is_excess) THEN 'ALL'
                ELSE string_agg(DISTINCT j.privilege, ', ') FILTER (WHERE j.is_excess) END AS privileges
    FROM judged j GROUP BY j.grantee, j.kind, j.name HAVING bool_or(j.is_excess)
), statements AS (
    SELECT x.role, count(*) AS objects, min(x.name) AS example,
           format('REVOKE %s ON %s %s FROM %s;', x.privileges, x.kind, string_agg(x.name, ', ' ORDER BY x.name),
                  x.role) AS statement
    FROM exposed x GROUP BY x.role, x.privileges, x.kind
)
SELECT 'warning' AS level,
       format('%s may do more with %s%s than with the table that the events are written to', s.role, min(s.example),
              ' and ' || nullif(sum(s.objects) - 1, 0) || ' more of the publisher''s objects') AS message,
       'unless you meant that, run as their owner: ' || string_agg(s.statement, ' ' ORDER BY s.statement) AS hint
FROM statements s GROUP BY s.role ORDER BY s.role
