-- The condition that a branch of e has failed.
coalesce(e.outbox_deliveries @? '$.*.status ? (@ == 2)', false)
