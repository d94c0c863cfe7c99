DO $outbox$
BEGIN
    IF EXISTS (SELECT FROM pg_class c WHERE c.oid = {table_oid} AND c.relkind = 'p') THEN
        RAISE 'the outbox table is partitioned, and this script is for a plain one'
            USING HINT = 'if it is append-only, print the script with --append-only';
    END IF;
    IF (SELECT c.is_copy AND c.is_beyond_script FROM (
        {include:migrate/is_copy}
    ) AS c (is_copy, is_beyond_script)) THEN
        RAISE 'the outbox table was replaced by a copy, which this script cannot take over'
            USING HINT = 'run `outbox migrate`';
    END IF;
END
$outbox$;
