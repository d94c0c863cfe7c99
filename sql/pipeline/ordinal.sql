-- The place of e among the ascending seqs $3, by binary search.
width_bucket(e.outbox_seq, $3::bigint[])
