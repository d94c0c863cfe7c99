-- The condition that e is finished and older than the retention, $1 in ms.
{status} + 0 IN (1, 3) AND ({processed_at} < now() - $1::bigint * interval '1 ms') IS TRUE
