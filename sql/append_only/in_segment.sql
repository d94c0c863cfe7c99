-- The rows e of the segment s.number.
{named_table} e WHERE e.outbox_segment >= s.number << {SEGMENT_BITS} AND e.outbox_segment < (s.number + 1) << {SEGMENT_BITS}
