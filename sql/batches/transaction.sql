-- The transaction that e's batch was last stored with, unless it was released since. A renewal names none.
-- Exactly once: a statement that its relay had given up on may land after later ones. So the last is found by the
-- relay's own count, and only between relays by the id.
(SELECT b.transaction FROM {include:batches/naming} AND (b.transaction IS NOT NULL OR b.locked_until IS NULL)
 ORDER BY max(b.id) OVER (PARTITION BY b.writer) DESC, b.turn DESC LIMIT 1)
