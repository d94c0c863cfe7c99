-- The condition that e is one of the rows with the ascending seqs $3, still where it was last seen ($4), and that
-- every lease of the fence holds. One scan in page order finds them all, whatever the statistics say.
e.ctid = ANY ($4::tid[]) AND ($3::bigint[])[{include:pipeline/ordinal}] = e.outbox_seq + 0
AND (SELECT count(*) FROM fence) = cardinality($1::bigint[])
