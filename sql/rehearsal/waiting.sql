-- Gives a waiting row a number that has no entry, and returns its id.
UPDATE {table} e SET outbox_seq = 1 - {MAX_SEQ}
WHERE e.ctid = (SELECT (SELECT e.ctid FROM {table} e WHERE {same_event} AND {is_pending}
                        AND ({locked_until} > now()) IS NOT TRUE LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)
                FROM {waiting} w ORDER BY w.seq DESC LIMIT 1)
RETURNING {id}::text
