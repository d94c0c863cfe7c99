-- The latest failed events of each partition, by cause. `cut` says that some partition has more.
WITH sample AS MATERIALIZED (
    SELECT r.*, count(*) OVER (PARTITION BY p.partition) >= greatest(16000 / {partition_count}, 32) AS cut
    FROM {own:partitions} p
    CROSS JOIN LATERAL (
        SELECT {id}::text AS id, e.published_topic AS destination, {created_at}::timestamptz AS created_at,
               substring(left({error_message}::text, 2000) FROM {include:ops/without_response}) AS error
        FROM {table} e WHERE e.outbox_lane = {FAILED} AND {partition} = p.partition
        ORDER BY e.outbox_seq DESC LIMIT greatest(16000 / {partition_count}, 32)
    ) r
)
SELECT s.error, left(s.destination, 2000) AS destination, count(*) AS events, min(s.id) AS example_id,
       min(s.created_at) AS oldest, max(s.created_at) AS newest, bool_or(bool_or(s.cut)) OVER () OR count(*) OVER () > 50 AS cut
FROM sample s GROUP BY s.error, s.destination ORDER BY 3 DESC, 5 LIMIT 50
