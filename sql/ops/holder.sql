-- The seq of the failed row that e waits behind, or NULL.
CASE WHEN e.outbox_lane > 0
     THEN (SELECT h.held_by FROM {own:lanes} h WHERE h.partition = {partition} AND h.id = e.outbox_lane) END
