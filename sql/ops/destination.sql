-- Where e went or would go, as relay/route.c decides it.
-- $1 the routes' patterns as regular expressions, $2 their topics or names, $3 the default topic.
coalesce(CASE WHEN {status} + 0 <> 0 THEN e.published_topic END, (
    SELECT CASE WHEN r.topic IS NULL AND {topic}::text <> '' THEN {topic}::text
                ELSE replace(coalesce(r.topic, $3::text), chr(123) || 'event_type' || chr(125),
                             coalesce({event_type}::text, '')) END
    FROM unnest($1::text[], $2::text[]) AS r (pattern, topic)
    WHERE coalesce({event_type}::text, '') ~ r.pattern
    LIMIT 1))
