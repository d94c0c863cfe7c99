-- The transaction that e's batch was last stored with, unless it was released since. A renewal names none.
(SELECT b.transaction FROM {include:batches/naming} AND (b.transaction IS NOT NULL OR b.locked_until IS NULL)
 ORDER BY b.id DESC LIMIT 1)
