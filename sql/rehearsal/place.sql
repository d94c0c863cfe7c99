-- The partition and the number of the row with the id :id, if it is pending.
SELECT {partition}, e.outbox_seq FROM {events} e WHERE {id} = :id AND {is_pending} ORDER BY e.outbox_seq + 0
