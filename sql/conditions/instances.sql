-- The instances agree on where events go.
SELECT 'warning',
       format('the instances %s have different routes, so where an event goes depends on which of them sends it',
              string_agg(format('"%s"', r.name), ' and ' ORDER BY r.name)),
       'give every instance the same routes, kafka.default_topic and kafka.default_format'
FROM (SELECT min(i.name) AS name FROM {own:instances} i
      WHERE i.expires_at >= now() AND i.routes IS NOT NULL GROUP BY i.routes) r
HAVING count(*) > 1
