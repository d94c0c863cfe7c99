-- The status of the row with the id :id, its ctid, the ctid after that, and whether it is leased.
SELECT {status}::int, e.ctid, (e.ctid::text::point + point(0, 1))::text, {locked_until} > now()
FROM {table} e WHERE {id} = :id
