-- The condition that e is one of the rows with the rising seqs $3, in the very version that was last seen: at $4,
-- and written by the transaction $5. Every lease of the fence must hold. A row that someone has locked is passed
-- over, so that no statement of the application's can deadlock with ours.
-- One scan in page order finds them all, whatever the statistics say.
e.ctid = ANY (ARRAY(
    SELECT e.ctid FROM {table} e
    WHERE e.ctid = ANY ($4::tid[]) AND ($3::bigint[])[{include:pipeline/ordinal}] = e.outbox_seq + 0
      AND ($5::xid[])[{include:pipeline/ordinal}] = e.xmin
      AND (SELECT count(*) FROM fence) = cardinality($1::bigint[])
    FOR NO KEY UPDATE SKIP LOCKED))
