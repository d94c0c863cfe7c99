-- Where the processed events among the ids $4 should be. $1 to $3 the routes.
SELECT {id}::text AS id, {key} AS key, {include:ops/destination} AS destination,
       e.published_partition AS partition, e.published_offset AS offset,
       least({created_at}::timestamptz, {processed_at}::timestamptz) AS earliest,
       coalesce({processed_at}::timestamptz, now()) AS latest,
       e.outbox_seq = 0 AS before_migration
FROM {table} e WHERE {id} = ANY ($4) AND {status} + 0 = 1
ORDER BY e.outbox_seq + 0
