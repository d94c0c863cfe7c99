-- Makes up :events events for `outbox tune`, spread over :keys keys.
INSERT INTO {named_table} (event_type, message_key, payload)
SELECT 'outbox.tune', (n % :keys::bigint)::text, to_jsonb(rpad('', :payload_bytes::int - 2, md5(n::text)))
FROM generate_series(1, :events::bigint) AS n
