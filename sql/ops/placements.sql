-- Where the processed events among :ids should be.
SELECT {id}::text AS id, 'processed' AS status, {key} AS key, {include:ops/routing},
       e.published_partition AS partition, e.published_offset AS offset,
       least({created_at}::timestamptz, {processed_at}::timestamptz) AS earliest,
       coalesce({processed_at}::timestamptz, now()) AS latest,
       e.outbox_seq = 0 AS before_migration, {include:ops/is_erased} AS erased
FROM {events} e WHERE {id} = ANY (:ids) AND {status} + 0 = 1
ORDER BY e.outbox_seq + 0
