-- Statements that make the aside table fit to take the append-only table's place: it gets the events that have come
-- since uninstall/prepare.sql, a primary key, and the grants.
{include:uninstall/copy}
ALTER TABLE {table} REPLICA IDENTITY DEFAULT;
IF to_regclass(format('%I.%I', {schema_text}, {text:pkey})) IS NOT NULL THEN
    ALTER TABLE {table} ADD PRIMARY KEY USING INDEX {name:pkey};
END IF;
FOR statement IN
    SELECT format('GRANT %s %s ON %s TO %s %s', g.privilege_type, x.columns, {table_regclass},
                  CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END,
                  CASE WHEN g.is_grantable THEN 'WITH GRANT OPTION' END)
    FROM (SELECT c.relacl, NULL FROM pg_class c WHERE c.oid = {named_regclass}
          UNION ALL
          SELECT a.attacl, format('(%I)', a.attname) FROM pg_attribute a
          WHERE a.attrelid = {named_regclass} AND NOT a.attisdropped AND a.attname <> 'outbox_segment') x (acl, columns),
         aclexplode(x.acl) g
LOOP
    EXECUTE statement;
END LOOP;
