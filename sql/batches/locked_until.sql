-- When e's lease ends, by its batch or by its row.
greatest((SELECT b.locked_until FROM {include:batches/naming} AND {is_pending} ORDER BY b.id DESC LIMIT 1),
         {locked_until}::timestamptz)
