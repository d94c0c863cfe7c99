-- The columns that the segments and the aside table have in common, but for those that a receipt overrides.
id, event_type, topic, payload, headers, created_at, retry_count, error_message, locked_by, locked_until, partition_key,
message_key, payload_bytes, deliver_at, outbox_seq, outbox_transaction
