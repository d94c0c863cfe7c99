-- A block that fails unless the table's policies let this role read, update and delete every row.
-- A policy's condition holds for every row if it holds for a row of NULLs and cannot tell a NULL from a value:
-- it reads no column, or is built only of AND, OR, NOT and strict functions.
DECLARE
    shown text := (pg_identify_object('pg_class'::regclass, {named_regclass}, 0)).identity;
    rule record;
    holds boolean;
    open_to text := '';
    restricted boolean := false;
BEGIN
    FOR rule IN
        SELECT p.polpermissive, CASE p.polcmd WHEN '*' THEN 'rwd' ELSE p.polcmd::text END AS commands,
               concat_ws(') AND (', pg_get_expr(p.polqual, p.polrelid), pg_get_expr(p.polwithcheck, p.polrelid)) AS sql,
               concat(p.polqual, p.polwithcheck) AS tree, p.polqual IS NOT NULL AS shows_rows
        FROM pg_policy p
        WHERE p.polrelid = {named_regclass} AND p.polcmd <> 'a'
          AND EXISTS (SELECT FROM unnest(p.polroles) AS r (id)
                      WHERE CASE r.id WHEN 0 THEN true ELSE pg_has_role(r.id, 'USAGE') END)
    LOOP
        holds := rule.tree !~ '[{]VAR ' OR (
            rule.tree !~ ':varattno 0 '
            AND rule.tree !~ '[{](?!(BOOLEXPR|OPEXPR|FUNCEXPR|VAR|CONST|RELABELTYPE|COERCEVIAIO|SQLVALUEFUNCTION) )'
            AND NOT EXISTS (SELECT FROM regexp_matches(rule.tree, 'funcid ([0-9]+)', 'g') AS m (id)
                            JOIN pg_proc f ON f.oid = m.id[1]::oid WHERE NOT f.proisstrict));
        BEGIN
            EXECUTE format('SELECT $1 AND (%s) IS TRUE FROM (SELECT (NULL::%s).*) e',
                           CASE WHEN holds THEN '(' || rule.sql || ')' ELSE 'false' END, {named_regclass})
                INTO holds USING holds;
        EXCEPTION WHEN OTHERS THEN
            holds := false;
        END;
        restricted := restricted OR NOT (rule.polpermissive OR holds);
        IF rule.polpermissive AND rule.shows_rows AND holds THEN
            open_to := open_to || rule.commands;
        END IF;
    END LOOP;
    IF restricted OR open_to !~ 'r' OR open_to !~ 'w'
       OR (open_to !~ 'd' AND has_table_privilege({named_regclass}, 'DELETE')) THEN
        RAISE 'row-level security may hide rows of % from the role "%"', shown, current_user
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = CASE WHEN restricted
                              THEN 'take the role out of the restrictive policies, or give it BYPASSRLS'
                              ELSE format('as the table''s owner, run CREATE POLICY outbox_publisher ON %s TO %I '
                                          'USING (true);', shown, current_user) END;
    END IF;
END
