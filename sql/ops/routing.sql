-- The columns from which store/operator/deliveries.c tells e's destinations. :header_size is 0 if no route reads them.
CASE WHEN {status} + 0 <> 0 THEN left(e.published_topic, 2000) END AS sent_to, e.outbox_deliveries::text AS branches,
left({event_type}::text, 2000) AS route_type, left({topic}::text, 2000) AS route_topic,
CASE WHEN :header_size::int > 0 AND ({is_pending} OR e.published_topic IS NULL)
     THEN left({headers}::text, :header_size) END AS route_headers
