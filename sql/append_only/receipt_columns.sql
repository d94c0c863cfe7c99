-- The columns that a receipt overrides.
status, processed_at, published_topic, published_partition, published_offset, outbox_deliveries
