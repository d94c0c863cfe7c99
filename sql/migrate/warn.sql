-- Warns of what else a first migration touches.
DO $outbox$
DECLARE
    touched text;
BEGIN
    IF to_regclass(format('%I.%I', {schema_text}, {text:schema})) IS NULL THEN
        FOR touched IN
            {include:migrate/touches}
        LOOP
            RAISE WARNING '%', touched;
        END LOOP;
    END IF;
END
$outbox$;
