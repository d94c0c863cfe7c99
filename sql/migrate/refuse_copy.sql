DO $outbox$
BEGIN
    IF (SELECT c.is_copy AND c.is_beyond_script FROM (
        {include:migrate/is_copy}
    ) AS c (is_copy, is_beyond_script)) THEN
        RAISE 'the outbox table was replaced by a copy, which this script cannot take over'
            USING HINT = 'run `outbox migrate`';
    END IF;
END
$outbox$;
