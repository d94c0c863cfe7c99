-- A CTE that every write to events begins with: the partitions whose lease holds, locked until the commit.
-- $1 the tokens, $2 whether the commit must be durable. Losing any other write only repeats an event.
fence AS MATERIALIZED (
    SELECT l.partition, CASE WHEN NOT $2::boolean THEN set_config('synchronous_commit', 'off', true) END
    FROM {own:leases} l
    WHERE l.partition >= 0 AND l.token = ANY ($1::bigint[]) AND {include:pipeline/sees_all}
    FOR KEY SHARE
)
