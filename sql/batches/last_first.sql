-- For ORDER BY: of the batch leases b, first the one that has last stored or released a transaction. A renewal names none.
-- Exactly once: a statement that its relay had given up on may land after later ones. So the last is found by the
-- relay's own count, and only between relays by the id.
(b.transaction IS NOT NULL OR b.locked_until IS NULL) DESC, max(b.id) OVER (PARTITION BY b.writer) DESC, b.turn DESC
