-- Gives rows that were edited while in flight new numbers, in their order, so that they are read as new events.
-- Returns how many it could lock, and how many it changed.
WITH {include:marked/locked},
numbered AS MATERIALIZED (
    SELECT o.tid, {own:next_number}() AS seq
    FROM (SELECT e.ctid AS tid FROM {table} e WHERE e.ctid = ANY (ARRAY(SELECT l.tid FROM locked l))
          ORDER BY e.outbox_seq + 0) o
),
moved AS (
    UPDATE {table} e
    SET outbox_seq = n.seq, outbox_transaction = NULL, {bare:locked_by} = NULL, {bare:locked_until} = NULL
    FROM numbered n WHERE e.ctid = n.tid
    RETURNING 1
)
SELECT (SELECT count(*) FROM locked), count(*) FROM moved
