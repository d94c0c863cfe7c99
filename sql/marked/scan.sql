-- Its first row has, in columns whose type fits, the numbers that it saw and the pauses. The others are up to :max_events
-- of our new events, as marked/bounded.sql returns them.
WITH {include:marked/seen},
chosen AS NOT MATERIALIZED (
    SELECT r.* FROM unread u CROSS JOIN LATERAL (SELECT {include:marked/content} FROM {include:marked/new}) r
    LIMIT :max_events::bigint
)
SELECT array_send(s.numbers), NULL::int, NULL::boolean, NULL::timestamptz, NULL::timestamptz, NULL::boolean, NULL::text,
       NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text, NULL::text,
       array_send(ARRAY(SELECT p.destination FROM {own:pauses} p)), NULL::boolean, NULL::bigint
FROM seen s WHERE {include:marked/sees_all}
UNION ALL
{include:marked/bounded}
