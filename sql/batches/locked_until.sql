-- When e's last lease ends, by its batch or by its row.
greatest((SELECT max(w.locked_until) FROM {include:batches/current}), {locked_until}::timestamptz)
