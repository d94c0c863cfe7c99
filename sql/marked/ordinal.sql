-- The place of e among the rising :numbers, by binary search.
width_bucket(e.outbox_seq, :numbers::bigint[])
