-- The inbox: lets a consumer apply each event once. It goes into the first schema of search_path.
-- This is one statement. It may be repeated, run twice at once, and run inside a transaction.
DO $inbox$
DECLARE
    callers_path constant text := pg_catalog.current_setting('search_path');
    home constant text := pg_catalog.quote_ident(pg_catalog.current_schema());
BEGIN
    IF home IS NULL THEN
        RAISE EXCEPTION 'search_path names no schema to install the inbox in';
    END IF;
    PERFORM pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended('outbox migrate --inbox', 0));

    -- The functions keep this path, so they find their table whatever their caller's is.
    PERFORM pg_catalog.set_config('search_path', home || ', pg_temp', true);

    IF to_regclass('inbox_messages') IS NULL THEN
        CREATE TABLE inbox_messages (
            inbox_seq bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
            status text NOT NULL CHECK (status IN ('accepted', 'conflict', 'recorded')),
            received_at timestamptz NOT NULL DEFAULT clock_timestamp(),
            consumer text,
            source text,
            id text,
            content_hash bytea,
            event_type text,
            correlation_id text,
            body text
        );
        CREATE UNIQUE INDEX inbox_messages_accepted ON inbox_messages (id, source, consumer)
            WHERE status = 'accepted';
        CREATE UNIQUE INDEX inbox_messages_conflict ON inbox_messages (id, source, consumer, content_hash)
            WHERE status = 'conflict';
        -- The condition is always true. It keeps lookups by id off this index, whatever the statistics say.
        CREATE INDEX inbox_messages_received ON inbox_messages (status, received_at)
            WHERE received_at IS NOT NULL;
    ELSIF NOT EXISTS (SELECT FROM pg_attribute
                      WHERE attrelid = to_regclass('inbox_messages') AND attname = 'inbox_seq') THEN
        RAISE EXCEPTION '%.inbox_messages exists, and is not this inbox', home
            USING HINT = 'rename that table, or put another schema first in search_path';
    END IF;

    CREATE OR REPLACE FUNCTION inbox_accept(consumer text, source text, id text, content bytea) RETURNS text
    LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off AS $function$
    #variable_conflict use_column
    DECLARE
        -- A tombstone is not the same as empty content.
        hash constant bytea := coalesce(sha256(content), '');
        accepted_hash bytea;
        readable text;
    BEGIN
        IF consumer IS NULL OR source IS NULL OR coalesce(id, '') = '' THEN
            RAISE EXCEPTION 'inbox_accept needs a consumer, a source and an id'
                USING ERRCODE = 'null_value_not_allowed';
        ELSIF octet_length(consumer) + octet_length(source) + octet_length(id) > 2000 THEN
            RAISE EXCEPTION 'inbox_accept takes at most 2000 bytes of consumer, source and id together'
                USING ERRCODE = 'program_limit_exceeded';
        END IF;

        -- Two statements, as only a later snapshot sees the mark that the INSERT waited for.
        -- A purge between the two sends us round again.
        WHILE accepted_hash IS NULL LOOP
            INSERT INTO inbox_messages (status, consumer, source, id, content_hash)
            VALUES ('accepted', consumer, source, id, hash)
            ON CONFLICT (id, source, consumer) WHERE status = 'accepted' DO NOTHING;
            IF FOUND THEN
                RETURN 'new';
            END IF;
            SELECT coalesce(m.content_hash, hash) INTO accepted_hash FROM inbox_messages m
            WHERE m.status = 'accepted' AND m.id = inbox_accept.id AND m.source = inbox_accept.source
              AND m.consumer = inbox_accept.consumer;
        END LOOP;
        IF accepted_hash = hash THEN
            RETURN 'duplicate';
        END IF;

        BEGIN
            readable := convert_from(content, 'UTF8');
        EXCEPTION WHEN data_exception THEN
            readable := E'\\x' || encode(content, 'hex');
        END;
        INSERT INTO inbox_messages (status, consumer, source, id, content_hash, body)
        VALUES ('conflict', consumer, source, id, hash, readable)
        ON CONFLICT (id, source, consumer, content_hash) WHERE status = 'conflict' DO NOTHING;
        RAISE WARNING 'inbox conflict: consumer % has accepted event % of source % with other content',
            to_json(consumer), to_json(id), to_json(source);
        RETURN 'conflict';
    END
    $function$;

    CREATE OR REPLACE FUNCTION inbox_accept(consumer text, source text, id text, content text) RETURNS text
    LANGUAGE sql SET search_path FROM CURRENT AS $function$
        SELECT inbox_accept(consumer, source, id, convert_to(content, 'UTF8'))
    $function$;

    CREATE OR REPLACE FUNCTION inbox_record(source text, event_type text, correlation_id text, body text)
    RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '1s' AS $function$
    BEGIN
        INSERT INTO inbox_messages (status, source, event_type, correlation_id, body)
        VALUES ('recorded', source, event_type, correlation_id, body);
    EXCEPTION WHEN OTHERS THEN
        RAISE WARNING 'inbox_record could not record a message: %', SQLERRM;
    END
    $function$;

    CREATE OR REPLACE FUNCTION inbox_purge(older_than interval) RETURNS bigint
    LANGUAGE plpgsql SET search_path FROM CURRENT AS $function$
    DECLARE
        purged bigint;
    BEGIN
        IF older_than IS NULL OR older_than < interval '0' THEN
            RAISE EXCEPTION 'inbox_purge needs an interval that is not negative'
                USING ERRCODE = 'invalid_parameter_value';
        END IF;
        DELETE FROM inbox_messages
        WHERE status IN ('accepted', 'conflict', 'recorded') AND received_at < now() - older_than;
        GET DIAGNOSTICS purged = ROW_COUNT;
        RETURN purged;
    END
    $function$;

    PERFORM set_config('search_path', callers_path, true);
END
$inbox$;
