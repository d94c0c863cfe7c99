-- The condition that e is finished, and older than :retention_ms.
{status} + 0 IN (1, 3) AND ({processed_at} < now() - :retention_ms::bigint * interval '1 ms') IS TRUE
AND {include:marked/is_marked}
