-- Makes up for triggers that did not fire: files the rows that were set back to pending, and has the instances find
-- their place in the table anew.
WITH revived AS (
    UPDATE {table} e
    SET outbox_transaction = NULL,
        outbox_lane = coalesce((SELECT min(l.id) FROM {own:lanes} l
                                WHERE l.partition = {partition} AND l.held_by = e.outbox_seq), {HOT})
    WHERE e.outbox_lane IN ({FAILED}, {CANCELLED}, {EDITED}) AND {status} = 0
    RETURNING {partition} AS partition, e.outbox_lane AS lane
)
UPDATE {own:lanes} l SET held_by = NULL, retry_at = now()
FROM revived r WHERE l.partition = r.partition AND l.id = r.lane;
DELETE FROM {own:leases};
UPDATE {own:schema} SET origin = NULL;
