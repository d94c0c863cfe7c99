-- Where e went or would go, as relay/route.c decides it.
-- Each route has a regular expression in :route_patterns, and its topic or name in :route_destinations.
coalesce(CASE WHEN {status} + 0 <> 0 THEN e.published_topic END, (
    SELECT CASE WHEN r.topic IS NULL AND {topic}::text <> '' THEN {topic}::text
                ELSE replace(coalesce(r.topic, :default_topic::text), chr(123) || 'event_type' || chr(125),
                             coalesce({event_type}::text, '')) END
    FROM unnest(:route_patterns::text[], :route_destinations::text[]) AS r (pattern, topic)
    WHERE coalesce({event_type}::text, '') ~ r.pattern
    LIMIT 1))
