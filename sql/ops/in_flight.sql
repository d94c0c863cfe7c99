-- The condition that e is being sent, or that only Kafka knows whether its transaction was committed.
({include:deliveries/is_open} AND (coalesce({include:batches/locked_until} > now(), false)
                                   OR coalesce({include:batches/transaction}, e.outbox_transaction) IS NOT NULL))
