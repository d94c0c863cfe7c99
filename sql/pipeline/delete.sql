-- Deletes acknowledged rows, for a retention of 0s. Returns how many of those that it located had moved.
WITH {include:pipeline/located},
deleted AS (
    DELETE FROM {table} e USING located x
    WHERE {include:pipeline/same_row}
    RETURNING 1
)
SELECT (SELECT count(x.tid) FROM located x) - count(*) FROM deleted
