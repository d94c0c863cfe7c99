-- Gives rows that were edited while in flight new numbers, in their order, so that they are read as new events.
-- Returns how many it could lock, and how many it changed.
WITH {include:marked/locked},
numbered AS MATERIALIZED (
    SELECT o.tid, o.old_seq, {own:next_number}() AS seq
    FROM (SELECT e.ctid AS tid, e.outbox_seq AS old_seq FROM {table} e WHERE e.ctid = ANY (ARRAY(SELECT l.tid FROM locked l))
          ORDER BY e.outbox_seq + 0) o
),
moved AS (
    UPDATE {table} e
    SET outbox_seq = n.seq, outbox_transaction = NULL, {bare:locked_by} = NULL, {bare:locked_until} = NULL
    FROM numbered n WHERE e.ctid = n.tid
    RETURNING n.old_seq, e.outbox_seq AS seq, {partition} AS partition, {identity} AS identity, e.outbox_deliveries
),
-- Its other branches may have entries, and one may have failed.
noticed AS (
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT m.partition, unnest(ARRAY[m.old_seq, m.seq]), m.identity FROM moved m WHERE m.outbox_deliveries IS NOT NULL
    ON CONFLICT DO NOTHING
)
SELECT (SELECT count(*) FROM locked), count(*) FROM moved
