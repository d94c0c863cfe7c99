-- A reference to the event that a scan would return first. Nothing in its row can fail this statement.
WITH {include:marked/seen}
SELECT r.reference FROM unread u CROSS JOIN LATERAL (SELECT {include:marked/reference} AS reference FROM {include:marked/new}) r
LIMIT 1
