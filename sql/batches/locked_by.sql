-- Who leases e, by its batch or by its row.
coalesce((SELECT max(w.locked_by) FROM {include:batches/current}), {locked_by}::text)
