-- The transaction that may have carried e. Of our events, none above :noted has a batch lease.
coalesce(CASE WHEN e.outbox_seq <= :noted::bigint THEN {include:batches/last_transaction} END, e.outbox_transaction)
