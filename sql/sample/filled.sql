-- The sample's rows, and those in which the column is not NULL.
SELECT count(*), count({column}) FROM ({sample}) e
