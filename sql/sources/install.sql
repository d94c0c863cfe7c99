-- A block that makes sources of the tables in the variable `named`, an array of {schema, name, id, content} where the
-- last two are SQL over NEW. It also mends the other sources, from the SQL in their functions, where that still fits.
--
-- Nothing is lost: no table loses its trigger here, not even for a moment. A source that is in order is not locked.
DECLARE
    ours oid[];
    id_type text;
    wanted record;
    known record;
    hook record;
    is_partitioned boolean;
    source_owner oid;
    function_name text;
    function_sql text;
    note text;
    reference text[];
    read_columns text[];
    present text[];
    types text[];
    has_generated boolean;
    id_now text;
    body text;
    role_name text;
    column_name text;
BEGIN
    PERFORM FROM {own:schema} FOR UPDATE;
    ours := ARRAY(SELECT s.function FROM ({include:sources/recorded}) s);
    SELECT CASE t.typcategory WHEN 'S' THEN 'text' ELSE 'uuid' END INTO id_type
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = {table_regclass} AND a.attname = 'id';

    FOR wanted IN
        WITH given AS (
            SELECT g.*, format('%I.%I', g.schema, g.name)::regclass::oid AS relid
            FROM jsonb_to_recordset(named) AS g (schema text, name text, id text, content text)
        )
        SELECT o.* FROM (
            -- The second pattern of each pair reads a function from before schema version 5.
            SELECT s.schema, s.name,
                   coalesce(substring(s.body FROM '(?n)^ +SELECT (.*), -- the id'),
                            substring(s.body FROM '(?n):= coalesce[(](.*)::[a-z]+, gen_random_uuid')) AS id,
                   coalesce(substring(s.body FROM '(?n)^ +(.*) -- the content'),
                            regexp_replace(substring(s.body FROM 'VALUES [(]copy_id, (.*)[)][[:space:]]+ON CONFLICT'),
                                           '[[:cntrl:]]+ *', ' ', 'g')) AS content,
                   s.relid
            FROM ({include:sources/recorded}) s
            WHERE s.fits AND s.relid NOT IN (SELECT g.relid FROM given g)
              AND has_table_privilege(s.relid, 'TRIGGER') AND pg_has_role(s.function_owner, 'USAGE')
        ) o WHERE o.id IS NOT NULL AND o.content IS NOT NULL
        UNION ALL
        SELECT g.* FROM given g
    LOOP
        IF EXISTS (SELECT FROM pg_trigger t WHERE t.tgrelid = wanted.relid AND t.tgfoid = ANY (ours) AND t.tgparentid <> 0) THEN
            RAISE '% is a partition of a table that is copied already', wanted.relid::regclass
                USING HINT = 'take it out of database.copy_from';
        END IF;
        SELECT s.* INTO known FROM ({include:sources/recorded}) s WHERE s.relid = wanted.relid;
        SELECT c.relkind = 'p', c.relowner INTO is_partitioned, source_owner FROM pg_class c WHERE c.oid = wanted.relid;

        -- Each source has a function to itself.
        function_name := known.function_name;
        IF function_name IS NULL OR EXISTS (SELECT FROM pg_trigger t WHERE t.tgfoid = known.function
                                            AND t.tgparentid = 0 AND t.tgrelid <> wanted.relid) THEN
            SELECT c.name INTO function_name
            FROM generate_series(1, 2 * cardinality(ours) + 100) i,
                 LATERAL (SELECT CASE WHEN i = 1 THEN {text:copy} WHEN octet_length({text:copy}) < 58 THEN {text:copy} || '_' || i
                                      ELSE 'outbox_' || md5({text:copy}) || '_copy_' || i END AS name) c
            WHERE NOT EXISTS (SELECT FROM {own:schema} m WHERE m.sources @> jsonb_build_array(jsonb_build_object('function', c.name)))
              AND (i = 1 OR to_regprocedure(format('%I.%I()', {schema_text}, c.name)) IS NULL)
            ORDER BY i LIMIT 1;
        END IF;
        function_sql := format('%I.%I()', {schema_text}, function_name);
        note := 'outbox.move_' || md5(function_sql) || '_';

        -- Quotes within names and strings are escaped (see pg/sql_text.h), so this finds just the columns.
        read_columns := ARRAY(SELECT DISTINCT unistr(r[1]) COLLATE "C"
                              FROM regexp_matches(regexp_replace(wanted.id || wanted.content, '''[^'']*''', '', 'g'),
                                                  'NEW[.](?:U&)?"([^"]*)"', 'g') r ORDER BY 1);
        SELECT array_agg(a.attname ORDER BY r.n), array_agg({include:sources/type} ORDER BY r.n) INTO present, types
        FROM unnest(read_columns) WITH ORDINALITY AS r (name, n)
        JOIN pg_attribute a ON a.attrelid = wanted.relid
                           AND a.attname = coalesce(known.present[array_position(known.columns, r.name)], r.name)
        JOIN pg_type t ON t.oid = a.atttypid;
        IF cardinality(present) IS DISTINCT FROM cardinality(read_columns) THEN
            RAISE '% lacks one of the columns %', wanted.relid::regclass, array_to_string(read_columns, ', ')
                USING HINT = 'correct the group `columns`, and migrate or print the script again';
        END IF;

        body := format($body$
{include:sources/function}$body$, id_type, wanted.id, wanted.content, wanted.id || ', ' || wanted.content, read_columns, note);
        IF function_name IS DISTINCT FROM known.function_name OR body IS DISTINCT FROM known.body THEN
            EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER'
                           ' SET search_path = pg_catalog, pg_temp SET TimeZone = ''UTC'' AS %L', function_sql, body);
            ours := ours || function_sql::regprocedure::oid;
        END IF;
        -- The function has its owner's rights, so a new one is closed whatever the default privileges say. Only the
        -- owner of a partitioned source needs it, as a new partition gets the triggers in that role's name.
        FOR role_name IN SELECT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
                    FROM pg_proc f, aclexplode(coalesce(f.proacl, acldefault('f', f.proowner))) a
                    WHERE f.oid = function_sql::regprocedure AND a.grantee <> f.proowner AND f.oid IS DISTINCT FROM known.function
        LOOP
            EXECUTE format('REVOKE ALL ON FUNCTION %s FROM %s', function_sql, role_name);
        END LOOP;
        IF is_partitioned AND NOT has_function_privilege(source_owner, function_sql, 'EXECUTE') THEN
            EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', function_sql, source_owner::regrole);
        END IF;

        IF (function_name = known.function_name AND read_columns = known.columns AND known.guarded
            AND NOT known.missing AND known.silent IS NULL AND (body = known.body OR NOT is_partitioned)) IS NOT TRUE THEN
            -- A WHEN clause needs the id's columns under their present names.
            id_now := wanted.id;
            has_generated := false;
            FOR reference IN SELECT regexp_matches(wanted.id, '(NEW[.](?:U&)?"([^"]*)")', 'g') LOOP
                column_name := present[array_position(read_columns, unistr(reference[2]))];
                id_now := replace(id_now, reference[1], 'NEW.' || quote_ident(column_name));
                has_generated := has_generated OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = wanted.relid
                                                          AND a.attname = column_name AND a.attgenerated <> '');
            END LOOP;
            FOR hook IN SELECT k.*, t.tgname, t.tgenabled FROM ({include:sources/triggers}) k
                        LEFT JOIN pg_trigger t ON t.tgrelid = wanted.relid AND t.tgtype = k.kind AND t.tgfoid = ANY (ours)
                        WHERE is_partitioned OR NOT k.for_moves
            LOOP
                -- A trigger that is not ours is never replaced. A BEFORE trigger cannot see a generated column.
                EXECUTE format('CREATE %s TRIGGER %I %s ON %s FOR EACH ROW %s EXECUTE FUNCTION %s',
                    CASE WHEN hook.tgname IS NOT NULL THEN 'OR REPLACE' END, coalesce(hook.tgname, hook.name),
                    format(hook.event, (SELECT string_agg(quote_ident(p), ', ') FROM unnest(present) p)),
                    wanted.relid::regclass,
                    CASE WHEN is_partitioned OR NOT hook.copies THEN format('WHEN (' || hook.condition || ')',
                        quote_literal(note) || ' || pg_trigger_depth()',
                        CASE WHEN has_generated THEN replace(id_now, 'NEW.', 'OLD.') ELSE id_now END, id_now) END,
                    function_sql);
                IF hook.tgenabled = 'A' THEN
                    EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', wanted.relid::regclass, hook.tgname);
                END IF;
            END LOOP;
        END IF;

        -- A table that was renamed away still has its triggers, so it stays a source under its new name.
        UPDATE {own:schema} m
        SET sources = jsonb_set(m.sources, ARRAY[coalesce(known.n - 1, jsonb_array_length(m.sources))::text],
                                jsonb_build_object('schema', wanted.schema, 'name', wanted.name, 'function', function_name,
                                                   'columns', read_columns, 'types', types))
            || CASE WHEN known.carrier <> wanted.relid THEN jsonb_build_array(known.entry || jsonb_build_object(
                        'schema', known.carrier_schema, 'name', known.carrier_name)) ELSE '[]' END;
    END LOOP;
END;
