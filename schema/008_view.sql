-- The view of the events with their state. It may be run again.
--
-- It reads through a function, which PostgreSQL writes into the plan. So it has its reader's rights, and keeps nobody
-- from altering or dropping the table. A table that has the view's name already is left alone.
DO $outbox$
DECLARE
    is_own boolean := {literal:mapping} IN ('', 'append-only');
    columns text;
    expressions text;
    definition text;
BEGIN
    IF to_regclass(format('%I.%I', {schema_text}, {text:events})) IS NOT NULL
       AND to_regprocedure(format('%I.%I()', {schema_text}, {text:event_rows})) IS NULL THEN
        RAISE WARNING 'the name % is taken, so there is no view of the events', {text:events};
        RETURN;
    END IF;
    SELECT string_agg(c.name || ' ' || c.type, ', ' ORDER BY c.n),
           string_agg(format('(%s)::%s', c.expression, c.type), ', ' ORDER BY c.n)
    INTO columns, expressions
    FROM (VALUES
        (1, 'id', CASE WHEN is_own THEN (SELECT a.atttypid::regtype::text FROM pg_attribute a
                                         WHERE a.attrelid = {table_regclass} AND a.attname = 'id') ELSE 'text' END,
         {expression:id}),
        (2, 'event_type', 'text', {expression:event_type}),
        (3, 'topic', 'text', {expression:topic}),
        (4, 'payload', CASE WHEN is_own THEN 'jsonb' END, 'e.payload'),
        (5, 'headers', CASE WHEN is_own THEN 'jsonb' END, 'e.headers'),
        (6, 'status', 'integer', {expression:status}),
        (7, 'created_at', 'timestamptz', {expression:created_at}),
        (8, 'processed_at', 'timestamptz', {expression:processed_at}),
        (9, 'retry_count', 'integer', {expression:retry_count}),
        (10, 'error_message', 'text', {expression:error_message}),
        (11, 'locked_by', 'text', $expression${include:batches/locked_by}$expression$),
        (12, 'locked_until', 'timestamptz', $expression${include:batches/locked_until}$expression$),
        (13, 'partition_key', CASE WHEN is_own THEN 'integer' END, 'e.partition_key'),
        (14, 'message_key', 'text', CASE WHEN is_own THEN 'e.message_key' ELSE {expression:key} END),
        (15, 'payload_bytes', CASE WHEN is_own THEN 'bytea' END, 'e.payload_bytes'),
        (16, 'deliver_at', 'timestamptz', {expression:deliver_at}),
        (17, 'outbox_seq', 'bigint', 'e.outbox_seq'),
        (18, 'published_topic', 'text', 'e.published_topic'),
        (19, 'published_partition', 'integer', 'e.published_partition'),
        (20, 'published_offset', 'bigint', 'e.published_offset'),
        (21, 'deliveries', 'jsonb', 'e.outbox_deliveries')) AS c (n, name, type, expression)
    WHERE c.type IS NOT NULL;

    definition := format('CREATE OR REPLACE FUNCTION %I.%I() RETURNS TABLE (%s) LANGUAGE sql STABLE AS %L', {schema_text},
                         {text:event_rows}, columns, format('SELECT %s FROM %s e', expressions, {expression:events}));
    BEGIN
        EXECUTE definition;
    EXCEPTION WHEN invalid_function_definition THEN -- Its columns have changed.
        DROP VIEW IF EXISTS {own:events};
        DROP FUNCTION {own:event_rows}();
        EXECUTE definition;
    END;
    GRANT EXECUTE ON FUNCTION {own:event_rows}() TO PUBLIC;
    IF to_regclass(format('%I.%I', {schema_text}, {text:events})) IS NULL THEN
        CREATE VIEW {own:events} AS SELECT * FROM {own:event_rows}();
    END IF;
END
$outbox$;

UPDATE {own:schema} SET compatible = greatest(compatible, 8);
