-- Copies each row inserted into the application's table, which may delete it again before it commits.
DROP FUNCTION IF EXISTS {own:copy}() CASCADE;

CREATE FUNCTION {own:copy}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $outbox$
DECLARE
    copy_id {id_type} := coalesce({copy_id}::{id_type}, gen_random_uuid()::{id_type});
BEGIN
    LOOP
        INSERT INTO {table} (id, event_type, topic, message_key, payload, payload_bytes, headers, created_at,
                             deliver_at)
        VALUES (copy_id, left(coalesce({copy_event_type}, ''), 500), left({copy_topic}, 500), {copy_key},
                {copy_payload}, {copy_payload_bytes}, coalesce({copy_headers}, '{}'),
                coalesce({copy_created_at}, now()), {copy_deliver_at})
        ON CONFLICT (id) DO NOTHING;
        EXIT WHEN FOUND;
        -- An id that is used again must neither lose the event nor fail the application's transaction.
        copy_id := gen_random_uuid();
    END LOOP;
    RETURN NULL;
END
$outbox$;

CREATE TRIGGER {name:copy} AFTER INSERT ON {copy_table} FOR EACH ROW EXECUTE FUNCTION {own:copy}();
REVOKE ALL ON FUNCTION {own:copy}() FROM PUBLIC;
