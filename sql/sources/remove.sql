-- Stops copying into {named_table} from one source. It may be run again.
DO $outbox$
DECLARE
    known record;
    hook name;
BEGIN
    PERFORM FROM {own:schema} FOR UPDATE;
    SELECT s.* INTO known FROM ({include:sources/recorded}) s
    WHERE s.schema = {source_schema} AND s.name = {source_name};
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE {own:schema} m SET sources = m.sources - (known.n::int - 1);
    IF EXISTS (SELECT FROM ({include:sources/recorded}) s WHERE s.function = known.function) THEN
        FOR hook IN SELECT t.tgname FROM pg_trigger t WHERE t.tgrelid = known.relid AND t.tgfoid = known.function LOOP
            EXECUTE format('DROP TRIGGER %I ON %s', hook, known.relid::regclass);
        END LOOP;
    ELSIF known.function IS NOT NULL THEN
        EXECUTE format('DROP FUNCTION %s CASCADE', known.function::regprocedure);
    END IF;
END
$outbox$;
