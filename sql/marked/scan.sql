-- Its first row says whether a long transaction has ended, and has the pauses and the numbers that it saw. The others
-- are up to :max_events of our new events, as marked/bounded.sql returns them.
WITH {include:marked/seen},
chosen AS NOT MATERIALIZED (
    SELECT r.* FROM unread u CROSS JOIN LATERAL (SELECT {include:marked/content} FROM {include:marked/new}) r
    LIMIT :max_events
)
SELECT c.*,
       CASE WHEN h.is_head THEN (SELECT l.has_ended FROM long l WHERE {include:marked/sees_all}) END,
       CASE WHEN h.is_head THEN (SELECT string_agg(convert_to(p.destination, 'UTF8') || decode('00', 'hex'), '')
                                 FROM {own:pauses} p) END,
       CASE WHEN h.is_head THEN (SELECT s.numbers FROM seen s) END
FROM (VALUES (true), (false)) AS h (is_head)
LEFT JOIN LATERAL (SELECT * FROM ({include:marked/bounded}) c WHERE NOT h.is_head OFFSET 0) c ON true
