-- Makes up for triggers that did not fire: leaves a notice for each entry and for each failed or cancelled row, and has
-- the instances find their place in the table anew.
DELETE FROM {own:leases};
UPDATE {table} e SET outbox_seq = {own:draw}() WHERE e.outbox_seq = 0 AND {status} <> 1;
DELETE FROM {waiting} w USING {table} e WHERE {same_event} AND {is_pending} AND w.xid = 0 AND w.stream IS NULL;
INSERT INTO {waiting} (partition, seq, identity, state)
SELECT w.partition, w.seq, w.identity, 'rerouted' FROM {waiting} w WHERE w.xid = 0
UNION ALL
SELECT {partition}, e.outbox_seq, {identity}, 'changed' FROM {table} e WHERE {status} >= 2
ON CONFLICT DO NOTHING;
UPDATE {own:schema} SET origin = NULL;
