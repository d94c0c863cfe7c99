-- The condition that e was erased. Only a pending row names a transaction, so in any other that column is free.
(e.outbox_transaction IS NOT DISTINCT FROM 'erased' AND {status} + 0 <> 0)
