-- Takes the content out of every row of a segment that was set aside. Nobody reads those any more, and the copy may be
-- gone, so that an erasure could not tell which it means. That needs the owner's rights, and is reached through a
-- trigger, so it is open to just the roles that may write the aside table.
CREATE OR REPLACE FUNCTION {own:erase}() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $outbox$
BEGIN
    UPDATE {named_table} e SET {set_erased}, outbox_transaction = 'erased'
    FROM {own:receipts} r
    WHERE r.is_aside AND e.outbox_seq >= r.bucket << {BUCKET_BITS} AND e.outbox_seq < (r.bucket + 1) << {BUCKET_BITS}
      AND {event_hash} = ANY (r.events) AND e.outbox_transaction IS DISTINCT FROM 'erased';
    PERFORM set_config('outbox.has_erased', 'on', true);
    RETURN NULL;
END
$outbox$;

CREATE OR REPLACE TRIGGER {name:erase} AFTER UPDATE OF created_at ON {table}
FOR EACH STATEMENT EXECUTE FUNCTION {own:erase}();
