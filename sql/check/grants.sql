-- The statements that would give this role what it lacks on :table, or NULL. It needs no right itself.
-- :deletes says whether rows are ever deleted, and :stamps whether they are leased one by one.
WITH needed (name, privileges) AS (
    VALUES (:table::text, CASE WHEN {is_append_only} THEN 'SELECT' WHEN :deletes::boolean THEN 'SELECT UPDATE DELETE'
                               ELSE 'SELECT UPDATE' END),
           ({text:seq}, 'SELECT USAGE'), ({text:schema}, 'SELECT')
    UNION ALL
    SELECT unnest(ARRAY[{text:partitions}, {text:instances}, {text:leases}, {text:lanes}, {text:pauses},
                        {text:changes}, {text:alarms}]), 'SELECT INSERT UPDATE DELETE'
    UNION ALL
    -- Only the page's charts need it, so it is asked for along with the rest, and never alone.
    SELECT {text:history}, 'SELECT INSERT UPDATE' FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = {schema_text} AND c.relname = {text:alarms} AND NOT has_table_privilege(c.oid, 'INSERT')
    UNION ALL
    SELECT {text:batches}, 'SELECT INSERT DELETE' WHERE NOT {is_append_only} AND (
        NOT :stamps::boolean OR EXISTS (
            SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE n.nspname = {schema_text} AND c.relname = {text:batches} AND pg_relation_size(c.oid) > 0))
    UNION ALL
    SELECT r.* FROM ({include:append_only/rights}) r WHERE {is_append_only}
), home AS (
    SELECT n.oid, n.nspname FROM pg_catalog.pg_namespace n WHERE n.nspname = {schema_text}
), lacking (privileges, kind, object) AS (
    SELECT 'USAGE', 'SCHEMA ', quote_ident(h.nspname) FROM home h WHERE NOT has_schema_privilege(h.oid, 'USAGE')
    UNION ALL
    SELECT string_agg(p.name, ', ' ORDER BY p.position), CASE WHEN c.relkind = 'S' THEN 'SEQUENCE ' ELSE '' END,
           format('%I.%I', h.nspname, c.relname)
    FROM home h
    JOIN pg_catalog.pg_class c ON c.relnamespace = h.oid
    JOIN needed n ON n.name = c.relname
    CROSS JOIN unnest(string_to_array(n.privileges, ' ')) WITH ORDINALITY p (name, position)
    WHERE NOT CASE WHEN c.relkind = 'S' THEN has_sequence_privilege(c.oid, p.name)
                   ELSE has_table_privilege(c.oid, p.name) END
    GROUP BY h.nspname, c.relname, c.relkind
    UNION ALL
    SELECT 'EXECUTE', 'FUNCTION ', format('%I.%I()', h.nspname, f.proname)
    FROM home h JOIN pg_catalog.pg_proc f ON f.pronamespace = h.oid
    WHERE f.proname IN ({text:origin}, {text:recover}, {text:next_number}, {text:sees_all})
      AND NOT has_function_privilege(f.oid, 'EXECUTE')
)
SELECT string_agg(s.statement, ' ' ORDER BY s.statement) FROM (
    SELECT format('GRANT %s ON %s%s TO %I;', privileges, kind, string_agg(object, ', ' ORDER BY object),
                  current_user) AS statement
    FROM lacking GROUP BY privileges, kind
) s
