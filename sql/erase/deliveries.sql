-- The assignment that takes the errors out of e's branches.
outbox_deliveries = (SELECT jsonb_object_agg(d.key, d.value - 'error') FROM jsonb_each(e.outbox_deliveries) d)
