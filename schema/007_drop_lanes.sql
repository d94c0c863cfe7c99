-- Removes what only schema version 3 used. It may be run again.

DO $outbox$
BEGIN
    IF to_regclass(format('%I.%I', {schema_text}, {text:old_lanes})) IS NOT NULL THEN
        DROP INDEX IF EXISTS {own:queue}, {own:delayed};
        DROP TABLE {own:old_lanes};
    END IF;
END
$outbox$;

UPDATE {own:schema} SET compatible = greatest(compatible, 7);
