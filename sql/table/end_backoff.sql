-- For a trigger: if its row OLD was the one that made a stream back off, the stream goes on at once.
UPDATE {own:lanes} l SET retry_at = now()
WHERE OLD.outbox_lane > 0 AND {old:retry_count} > 0
  AND l.partition = {old:partition} AND l.id = OLD.outbox_lane AND l.held_by IS NULL
