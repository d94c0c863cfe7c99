-- The receipts r that name e, if that is a row of a segment.
{own:receipts} r WHERE {is_appended} AND r.bucket = {bucket} AND {event_hash} = ANY (r.events)
