-- The ids of the selected events, in insert order unless :newest_first. Where only the routes can tell whether one
-- passes :destination, they come with what those read.
WITH {include:ops/selected}
SELECT s.id, r.id IS NOT NULL, r.route_type, r.route_topic, r.route_headers
FROM (SELECT s.* FROM selected s ORDER BY CASE WHEN :newest_first::boolean THEN s.seq END DESC, s.seq, s.at OFFSET 0) s
LEFT JOIN LATERAL (SELECT s.id, {include:ops/routing} FROM {events} e
                   WHERE :destination IS NOT NULL AND {include:ops/is_found} AND NOT {include:ops/recorded} OFFSET 0) r ON true
