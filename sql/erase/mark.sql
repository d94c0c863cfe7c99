-- After erase/rows.sql, whose triggers would undo it: marks the rows with :ids as ops/is_erased.sql reads it.
UPDATE {table} e SET outbox_transaction = 'erased' WHERE e.ctid = ANY (ARRAY(
    SELECT e.ctid FROM {table} e WHERE {id} = ANY (:ids) AND {status} + 0 IN (1, 3) FOR NO KEY UPDATE SKIP LOCKED))
