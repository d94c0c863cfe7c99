-- What store/operator/plans.c makes the :plans of.
SELECT {id}::text AS id, {partition} AS partition, left({key}, :key_bytes::int) AS key, {include:ops/routing}
FROM {events} e WHERE {id} = ANY (:ids)
