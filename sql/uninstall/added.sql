-- The names of the columns, and the "name=value" of the storage options, that migrate gave the table.
-- Schema version 3 kept no record. Its columns are known by their names, but for three that a table may have had before:
-- those count if the catalogue shows that they came with ours, and not with the table. After a restore it does not.
WITH recorded AS (
    SELECT jsonb_array_elements_text(nullif(to_jsonb(m) -> 'added', 'null')) AS name FROM {own:schema} m
), attribute AS (
    SELECT a.attname::text AS name, a.xmin AS made_by FROM pg_attribute a WHERE a.attrelid = {table_regclass}
), unrecorded AS (
    SELECT unnest(ARRAY['outbox_seq', 'outbox_lane', 'outbox_transaction', 'published_topic', 'published_partition',
                        'published_offset', 'fillfactor=50', 'autovacuum_vacuum_scale_factor=0',
                        'autovacuum_vacuum_threshold=200000', 'vacuum_truncate=false']) AS name
    UNION ALL
    SELECT 'outbox_' || role FROM unnest(ARRAY['status', 'created_at', 'deliver_at', 'processed_at', 'retry_count',
                                               'error_message', 'locked_by', 'locked_until']) role
    WHERE {literal:mapping} NOT IN ('', 'append-only')
    UNION ALL
    SELECT a.name FROM attribute a, attribute ours, attribute first
    WHERE a.name IN ('message_key', 'payload_bytes', 'deliver_at') AND ours.name = 'published_topic' AND first.name = 'ctid'
      AND a.made_by = ours.made_by AND NOT a.made_by = first.made_by
)
SELECT r.name FROM recorded r
UNION
SELECT u.name FROM unrecorded u WHERE NOT EXISTS (SELECT FROM recorded r WHERE r.name = 'outbox_seq')
