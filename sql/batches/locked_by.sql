-- Who leases e, by its batch or by its row.
coalesce((SELECT b.locked_by FROM {include:batches/naming} AND {is_pending} ORDER BY b.id DESC LIMIT 1), {locked_by}::text)
