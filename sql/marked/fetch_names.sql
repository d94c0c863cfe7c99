-- The columns of marked/bounded.sql, but only those that say where an event belongs. With :as_stored its text is not
-- converted, so that nothing in a row can fail the statement.
SELECT {include:marked/state}, nullif({deliver_at} > now(), false),
       convert_to({id}::text, c.encoding), convert_to(coalesce({event_type}::text, ''), c.encoding),
       convert_to(nullif({topic}::text, ''), c.encoding), convert_to({include:marked/transaction}, c.encoding),
       NULL, convert_to(e.outbox_deliveries::text, c.encoding), convert_to(left({key}, :key_bytes::int), c.encoding),
       CASE WHEN :as_stored THEN '"unreadable: the headers cannot be read"'
            WHEN octet_length({headers}::text) > :key_bytes THEN '"unreadable: the headers are too large"'
            ELSE {headers}::text END, NULL, NULL, NULL, NULL
FROM {table} e, (SELECT CASE WHEN :as_stored::boolean THEN getdatabaseencoding() ELSE 'UTF8' END) AS c (encoding)
WHERE e.ctid = ANY (:tids::tid[])
