-- Every event once, with its state, as a marked table would have it.
(SELECT {include:append_only/columns}, e.ctid, CASE WHEN r.noted_at IS NULL THEN e.status ELSE 1 END AS status,
        coalesce(r.noted_at, e.processed_at) AS processed_at, coalesce(r.destination, e.published_topic) AS published_topic,
        coalesce(r.topic_partition, e.published_partition) AS published_partition,
        coalesce(r.topic_offset, e.published_offset) AS published_offset,
        CASE WHEN r.is_branch THEN (
            SELECT jsonb_object_agg(r.destination, jsonb_strip_nulls(jsonb_build_object(
                'status', 1, 'partition', nullif(r.partitions[array_position(r.events, {event_hash})], -1),
                'offset', nullif(r.offsets[array_position(r.events, {event_hash})], -1), 'schema_id', r.schema_id)))
            FROM {include:append_only/naming}) ELSE e.outbox_deliveries END AS outbox_deliveries
 FROM {rows} e LEFT JOIN LATERAL (
     SELECT r.is_aside, r.is_branch, r.noted_at, r.destination,
            nullif(r.partitions[array_position(r.events, {event_hash})], -1) AS topic_partition,
            nullif(r.offsets[array_position(r.events, {event_hash})], -1) AS topic_offset
     FROM {include:append_only/naming} ORDER BY r.is_aside DESC LIMIT 1
 ) r ON true
 WHERE r.is_aside IS NOT TRUE)
