-- Copies each row inserted into the application's table, which may delete it again before it commits.
DECLARE
    copy_id %1$s;
    copy_type text;
    copy_topic text;
    copy_key text;
    copy_payload jsonb;
    copy_bytes bytea;
    copy_headers jsonb;
    copy_created_at timestamptz;
    copy_deliver_at timestamptz;
BEGIN
    -- The statement that moved a row is over, so its note must not hide a later insert.
    IF TG_OP = 'DELETE' THEN
        PERFORM set_config(%6$L || (pg_trigger_depth() - 1), '', true);
        RETURN NULL;
    END IF;
    BEGIN
        SELECT %2$s, -- the id
               %3$s -- the content
        INTO copy_id, copy_type, copy_topic, copy_key, copy_payload, copy_bytes, copy_headers, copy_created_at,
             copy_deliver_at;
    EXCEPTION WHEN undefined_column OR datatype_mismatch THEN
        -- A column that no longer has its name is read under the new one. pg_attribute would give the names as of
        -- the transaction's snapshot, which may be older than the rename.
        EXECUTE (
            WITH present AS (
                SELECT a.attnum,
                       (pg_identify_object_as_address('pg_class'::regclass, TG_RELID, a.attnum)).object_names[3] AS name
                FROM pg_attribute a WHERE a.attrelid = TG_RELID AND a.attnum > 0 AND NOT a.attisdropped
            )
            SELECT 'SELECT ' || %4$L || ' FROM (SELECT '
                   || string_agg('($1).' || quote_ident(coalesce(renamed.name, r.name)) || ' AS ' || quote_ident(r.name), ', ')
                   || ') AS new'
            FROM unnest(%5$L::text[]) WITH ORDINALITY AS r (name, n)
            LEFT JOIN pg_trigger t ON t.tgrelid = TG_RELID AND t.tgattr[0] IS NOT NULL
                 AND t.tgfoid = (SELECT own.tgfoid FROM pg_trigger own WHERE own.tgrelid = TG_RELID AND own.tgname = TG_NAME)
            LEFT JOIN present renamed ON renamed.attnum = t.tgattr[r.n - 1]
                 AND NOT EXISTS (SELECT FROM present p WHERE p.name = r.name)
        ) INTO copy_id, copy_type, copy_topic, copy_key, copy_payload, copy_bytes, copy_headers, copy_created_at,
               copy_deliver_at USING NEW;
    END;
    FOR attempt IN 1..2 LOOP
        INSERT INTO {named_table} (id, event_type, topic, message_key, payload, payload_bytes, headers, created_at,
                             deliver_at)
        VALUES (coalesce(copy_id, gen_random_uuid()::%1$s), copy_type, copy_topic, copy_key, copy_payload, copy_bytes,
                copy_headers, copy_created_at, copy_deliver_at)
        ON CONFLICT DO NOTHING;
        IF FOUND THEN
            RETURN NULL;
        END IF;
        -- An id that is used again must neither lose the event nor fail the application's transaction.
        copy_id := NULL;
    END LOOP;
    RAISE unique_violation USING MESSAGE = 'a unique index on the outbox table refuses the event';
END
