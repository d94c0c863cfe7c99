-- Sets aside those of the events with :ids that a change with :statuses would change. Run it under leases/hold.sql.
WITH chosen AS MATERIALIZED (
    SELECT e.* FROM {events} e WHERE {id} = ANY (:ids) AND {is_appended} AND {include:ops/may_change}
),
{include:append_only/copy}
SELECT count(*) FROM copied
