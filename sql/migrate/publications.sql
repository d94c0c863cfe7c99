-- Undoes the transaction if logical replication would stop on what it added, or would refuse the publisher's writes.
DO $outbox$
DECLARE
    existing text[] := current_setting('outbox.existing');
    harm record;
    detail text;
    remedy text;
BEGIN
    -- A subscriber reads through a slot of pgoutput. So does Debezium, which takes any table and column; it is
    -- known by its names. A slot's last command, where this role may see it, names its publications.
    FOR harm IN
        SELECT p.pubname, string_agg(DISTINCT format('"%s"', s.slot_name), ', ') AS slots
        FROM pg_publication p, pg_replication_slots s LEFT JOIN pg_stat_activity a ON a.pid = s.active_pid
        WHERE s.database = current_database() AND s.plugin = 'pgoutput'
          AND concat(s.slot_name, ' ', a.application_name) !~* 'debezium|dbz'
          AND CASE WHEN a.query ~ 'publication_names.*\)$' THEN strpos(a.query, p.pubname) > 0 OR p.pubname ~ '\W'
                   ELSE p.pubname !~* 'debezium|dbz' END
        GROUP BY p.pubname ORDER BY p.pubname
    LOOP
        SELECT string_agg(DISTINCT CASE WHEN o.oid::text = ANY (existing) THEN 'columns of ' ELSE '' END || o.name, ', ')
        INTO detail
        FROM (
            {include:migrate/own}
        ) o
        JOIN pg_publication_tables t ON t.pubname = harm.pubname AND format('%I.%I', t.schemaname, t.tablename) = o.name
        JOIN pg_attribute a ON a.attrelid = o.oid AND a.attnum > 0 AND NOT a.attisdropped
        WHERE concat(o.oid, '.', a.attname) <> ALL (existing)
          AND coalesce(to_jsonb(t) -> 'attnames' ? a.attname, true); -- PostgreSQL 14 has no column lists.
        IF detail IS NOT NULL THEN
            RAISE 'the subscribers of publication "%" (slot %) would stop on what migrate adds: %',
                harm.pubname, harm.slots, detail
                USING ERRCODE = 'OX001', HINT =
                    'either make the publication list its tables, the outbox table with a list of its present '
                    'columns or not at all. Or first run the same `outbox migrate` on each subscriber''s database, and '
                    'then here with --ignore-publications; before a subscription is next refreshed, empty the '
                    'subscriber''s new tables. The flag is also for a slot that no PostgreSQL subscriber reads';
        END IF;
    END LOOP;

    IF EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = {table_regclass} AND a.attname = 'outbox_transaction'
               AND concat(a.attrelid, '.', a.attname) <> ALL (existing)) THEN
        BEGIN
            EXECUTE format('EXPLAIN UPDATE %s SET outbox_transaction = NULL', {table_regclass});
            EXECUTE format('EXPLAIN DELETE FROM %s', {table_regclass});
        EXCEPTION WHEN object_not_in_prerequisite_state OR invalid_column_reference THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, remedy = PG_EXCEPTION_HINT;
            RAISE 'a publication would refuse the publisher''s writes: %', concat_ws(' ', SQLERRM || '.',
                                                                                   nullif(detail, ''), nullif(remedy, ''))
                USING ERRCODE = 'OX001', HINT =
                    'give the table a replica identity that the publication''s column list and row filter fit, '
                    'or publish only its inserts, or take it out of the publication; --ignore-publications goes on '
                    'regardless';
        END;
    END IF;
END
$outbox$;
