-- Locks one of the newest pending rows that nobody is sending and that has no entry, and returns its id.
SELECT {id}::text FROM {table} e
WHERE e.ctid = ANY (ARRAY(SELECT e.ctid FROM {table} e ORDER BY e.outbox_seq DESC LIMIT 1000))
  AND {is_pending} AND ({locked_until} > now()) IS NOT TRUE AND NOT {include:waiting/has_entry}
LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
