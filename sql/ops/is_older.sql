-- The condition that e comes after the cursor, in a list by time.
({created_at}::timestamptz, e.outbox_seq, {identity}) < (:below_at::timestamptz, :below_seq::bigint, :below_identity::bigint)
