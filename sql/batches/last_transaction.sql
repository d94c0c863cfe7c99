-- The transaction that e's batch was last stored with, unless it was released since. It is empty if e was last leased
-- branch by branch, as each then has its own.
(SELECT CASE WHEN b.branch IS NULL THEN b.transaction ELSE '' END FROM {include:batches/naming}
 ORDER BY {include:batches/last_first} LIMIT 1)
