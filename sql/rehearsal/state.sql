-- The status of the row with the id :id, its ctid, and the ctid after that.
SELECT {status}::int, e.ctid, (e.ctid::text::point + point(0, 1))::text FROM {events} e WHERE {id} = :id
