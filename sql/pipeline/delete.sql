-- Deletes acknowledged rows, for a retention of 0s.
WITH {include:pipeline/fence}
DELETE FROM {table} e WHERE {include:pipeline/remembered}
