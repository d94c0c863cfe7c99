-- How many rows the mapping takes for pending, processed, failed and cancelled.
SELECT count(*) FILTER (WHERE status = 0), count(*) FILTER (WHERE status = 1), count(*) FILTER (WHERE status = 2),
       count(*) FILTER (WHERE status = 3)
FROM (SELECT {status} AS status FROM (SELECT t.*{absent_columns} FROM {events} t) e) counted
