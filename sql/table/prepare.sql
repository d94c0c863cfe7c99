-- Clears the way for the migrations, or says why they must not run.
{convert}
DO $outbox$
DECLARE
    here oid := to_regnamespace(quote_ident({schema_text}));
    record_table oid := to_regclass(format('%I.%I', {schema_text}, {text:schema}));
    installed record;
    obstacle text;
BEGIN
    IF here IS NULL THEN
        EXECUTE format('CREATE SCHEMA %I', {schema_text});
    END IF;
    IF NOT EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = record_table AND a.attname = 'deployment') THEN
        SELECT c.relname INTO obstacle FROM pg_class c
        WHERE c.relnamespace = here
          AND c.relname IN ({text:schema}, {text:partitions}, {text:instances}, {text:leases}, {text:lanes},
                            {text:pauses}, {text:changes}, {text:alarms}, {text:order}, {text:created},
                            {text:highest}, {text:batches}, {text:waiting_stream}, {text:waiting_due}, {text:waiting_state});
        IF FOUND THEN
            RAISE 'the publisher needs the name "%", which is taken', obstacle USING HINT = 'rename what has it';
        END IF;
        RETURN;
    END IF;

    SELECT m.* INTO installed FROM {own:schema} m;
    IF NOT FOUND THEN
        RETURN;
    ELSIF installed.version > {latest_version} THEN
        RAISE 'the outbox table has schema version %, and this script knows only up to {latest_version}',
            installed.version USING HINT = 'print the script with the version of outbox that migrated it';
    ELSIF NOT EXISTS (SELECT FROM pg_attribute a
                      WHERE a.attrelid = {table_oid} AND a.attname = 'outbox_seq') THEN
        -- If the table was dropped, what stands beside it is void.
        SELECT i.indrelid::regclass INTO obstacle FROM pg_index i
        WHERE i.indexrelid = to_regclass(format('%I.%I', {schema_text}, {text:created})) AND {table_oid} IS NULL;
        IF FOUND THEN
            RAISE 'the outbox table was renamed to %, and a new one would leave its events unsent', obstacle
                USING HINT = 'rename it back, put a copy in its place, or drop it';
        END IF;
    ELSIF installed.partitions = {partition_count} AND installed.mapping = {literal:mapping} THEN
        RETURN;
    ELSIF installed.partitions <> {partition_count} AND NOT {partitions_given} THEN
        RAISE 'the outbox table has % partitions, and this script is for {partition_count}', installed.partitions
            USING HINT = 'print it again with --partitions';
    ELSE
        LOCK TABLE {own:instances}, {own:leases} IN EXCLUSIVE MODE;
        SELECT i.name INTO obstacle FROM {own:instances} i WHERE i.expires_at > now();
        IF FOUND THEN
            RAISE 'partitions and columns cannot change while the instance "%" runs', obstacle
                USING HINT = 'stop every instance first; the application may go on writing';
        ELSIF installed.version BETWEEN 1 AND 4 THEN
            SELECT l.id INTO obstacle FROM {own:lanes} l WHERE l.held_by IS NOT NULL;
        ELSIF installed.version > 4 THEN
            -- One that has a notice was retried or cancelled.
            SELECT w.seq INTO obstacle FROM {waiting} w
            WHERE w.state = 'holding' AND NOT EXISTS (SELECT FROM {waiting} n WHERE n.seq = w.seq AND n.state = 'changed');
        END IF;
        IF obstacle IS NOT NULL THEN
            RAISE 'partitions and columns cannot change while failed events hold their streams'
                USING HINT = 'under the old settings, `outbox retry` or `outbox cancel` them first';
        END IF;
        DROP INDEX IF EXISTS {own:created}, {own:joined_id};
    END IF;
    DELETE FROM {own:leases};
    IF to_regclass(format('%I.%I', {schema_text}, {text:lanes})) IS NOT NULL THEN
        DELETE FROM {waiting};
    END IF;
    DELETE FROM {own:partitions};
    UPDATE {own:schema} SET version = 0, partitions = {partition_count}, mapping = {literal:mapping};
END
$outbox$;
