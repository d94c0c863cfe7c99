-- Delayed events go when they are due.
SELECT 'warning', 'a delayed event is due, but ' || d.cause,
       'it goes when that has ended; pg_stat_activity shows the open transactions'
FROM ({include:waiting/locked_delayed}) d LIMIT 1
