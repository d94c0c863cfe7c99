-- A transaction that e, or a branch of it, is stored with beside the table.
(SELECT max(w.transaction) FROM {include:batches/current})
