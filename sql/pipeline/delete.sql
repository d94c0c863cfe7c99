-- Deletes acknowledged rows, for a retention of 0s, and returns their count.
WITH {include:pipeline/fence},
deleted AS (DELETE FROM {table} e WHERE {include:pipeline/remembered} RETURNING 1)
SELECT count(*) FROM deleted
