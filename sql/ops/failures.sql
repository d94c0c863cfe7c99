-- The latest failed events, by cause. `cut` says that there may be more.
SELECT s.error, left(s.destination, 2000) AS destination, count(*) AS events, min(s.id) AS example_id,
       min(s.created_at) AS oldest, max(s.created_at) AS newest,
       sum(count(*)) OVER () >= 4000 OR count(*) OVER () > 50 AS cut
FROM ({include:ops/failed}) s GROUP BY s.error, s.destination ORDER BY 3 DESC, 5 LIMIT 50
