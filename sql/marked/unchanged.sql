-- The condition that e is one of the rows with the rising :numbers, in the very version that was last seen: at :tids,
-- and written by the transactions :xids. Every lease of the fence must hold.
-- One scan in page order finds them all, whatever the statistics say.
e.ctid = ANY (:tids::tid[]) AND (:numbers::bigint[])[{include:marked/ordinal}] = e.outbox_seq + 0
AND (:xids::xid[])[{include:marked/ordinal}] = e.xmin
AND {include:marked/fence_holds}
