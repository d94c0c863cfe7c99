-- The latest :limit changes whose numbers are below :before, each as its first row.
SELECT {include:ops/change_columns}, {include:ops/change_count} AS count
FROM {own:changes} c WHERE c.place = 1 AND c.number < :before::bigint AND c.action <> 'nothing'
ORDER BY c.number DESC LIMIT :limit::bigint
