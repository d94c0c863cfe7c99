-- Puts rows that were edited while in flight at the end of the hot lane, in their order, and returns their count.
WITH {include:pipeline/fence},
numbered AS MATERIALIZED (
    SELECT o.tid, nextval({sequence}) AS seq
    FROM (SELECT e.ctid AS tid FROM {table} e WHERE {include:pipeline/remembered} ORDER BY e.outbox_seq + 0) o
),
moved AS (
    UPDATE {table} e
    SET outbox_lane = {HOT}, outbox_seq = n.seq, outbox_transaction = NULL,
        {bare:locked_by} = NULL, {bare:locked_until} = NULL
    FROM numbered n WHERE e.ctid = n.tid
    RETURNING 1
)
SELECT count(*) FROM moved
