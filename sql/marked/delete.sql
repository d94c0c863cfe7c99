-- Deletes acknowledged rows, for a retention of 0s. Returns how many it could lock, and how many it deleted.
-- It takes the lock that a DELETE needs, so that it does not wait for a row that a foreign key is being checked on.
WITH {include:marked/fence},
locked AS MATERIALIZED (
    SELECT e.ctid AS tid FROM {table} e WHERE :locks_first::boolean AND {include:marked/unchanged}
    FOR UPDATE SKIP LOCKED
),
deleted AS (DELETE FROM {table} e WHERE {include:marked/writable} RETURNING 1)
SELECT (SELECT count(*) FROM locked), count(*) FROM deleted
