-- Made-up events for `outbox tune`. $1 how many, $2 over how many keys, $3 the bytes of each payload.
INSERT INTO {table} (event_type, message_key, payload)
SELECT 'outbox.tune', (n % $2::bigint)::text, to_jsonb(rpad('', $3::int - 2, md5(n::text)))
FROM generate_series(1, $1::bigint) AS n
