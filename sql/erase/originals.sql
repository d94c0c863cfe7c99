-- Has the trigger of append_only/erase.sql run.
DO $outbox$
BEGIN
    UPDATE {table} e SET created_at = e.created_at WHERE false;
    IF current_setting('outbox.has_erased', true) IS DISTINCT FROM 'on' THEN
        RAISE 'trigger % is missing or disabled, so the segments keep what was erased', quote_ident({text:erase})
            USING HINT = 'run `outbox migrate`, and then erase again';
    END IF;
END
$outbox$
