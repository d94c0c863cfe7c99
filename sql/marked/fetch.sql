-- The rows at :tids, in page order.
WITH chosen AS NOT MATERIALIZED (SELECT {include:marked/content} FROM {table} e WHERE e.ctid = ANY (:tids::tid[]) OFFSET 0)
{include:marked/bounded}
