-- Takes a pending row that nobody is sending, one of the newest or one that waits, and returns its id. Under a number of
-- its own it has no entry, and gets none that a running instance could meet.
UPDATE {table} e SET outbox_seq = 1 - {MAX_SEQ} WHERE e.ctid = (
    SELECT e.ctid FROM {table} e
    WHERE e.ctid = ANY (ARRAY(
              (SELECT e.ctid FROM {table} e ORDER BY e.outbox_seq DESC LIMIT 1000)
              UNION ALL
              SELECT (SELECT e.ctid FROM {table} e WHERE {same_event} LIMIT 1)
              FROM (SELECT w.* FROM {waiting} w ORDER BY w.seq LIMIT 100) w))
      AND {is_pending} AND ({locked_until} > now()) IS NOT TRUE
    LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)
RETURNING {id}::text
