-- Samples of where events go: a destination that one went to or waits for, or what the routes read of a new one.
WITH RECURSIVE awaited (partition, destination) AS (
    (SELECT w.partition, w.destination FROM {waiting} w WHERE w.due_at IS NOT NULL AND w.destination IS NOT NULL
     ORDER BY 1, 2 LIMIT 1)
    UNION ALL
    SELECT n.* FROM awaited a, LATERAL (
        SELECT w.partition, w.destination FROM {waiting} w
        WHERE w.due_at IS NOT NULL AND (w.partition, w.destination) > (a.partition, a.destination) ORDER BY 1, 2 LIMIT 1) n
)
SELECT a.destination::text COLLATE "default" AS destination, NULL AS event_type, NULL AS topic
FROM (SELECT * FROM awaited LIMIT 5000) a
UNION
(SELECT e.published_topic, left({event_type}::text, 1000) COLLATE "default", left({topic}::text, 1000) COLLATE "default"
 FROM {events} e ORDER BY e.outbox_seq DESC LIMIT 5000)
