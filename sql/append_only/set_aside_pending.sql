-- A PL/pgSQL statement that sets aside every pending event. No lease may hold.
WITH chosen AS MATERIALIZED (SELECT e.* FROM {events} e WHERE {is_appended} AND {is_pending}),
{include:append_only/copy}
SELECT count(*) > 0 INTO behind FROM copied;
