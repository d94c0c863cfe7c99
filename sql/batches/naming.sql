-- The batch leases b that name e. Order them by id.
{batches} b WHERE b.bucket = {bucket} AND {event_hash} = ANY (b.events)
