-- Makes a finished row pending again, and returns its id.
UPDATE {table} e SET {set_pending}, outbox_seq = 1 - {MAX_SEQ}, {bare:locked_by} = NULL, {bare:locked_until} = NULL
WHERE e.ctid = (SELECT e.ctid FROM {table} e WHERE {status} + 0 <> 0 ORDER BY e.outbox_seq DESC
                LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)
RETURNING {id}::text
