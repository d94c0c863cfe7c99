-- A CTE that a relay's writes begin with: the partitions whose lease, among :tokens, holds. Each stays locked until
-- the commit, so no write lands after a takeover. The setting tells our triggers to leave this transaction alone.
-- Unless it must be :durable, the commit does not wait for the disk: losing such a write only repeats an event.
fence AS MATERIALIZED (
    SELECT l.partition, set_config('outbox.is_relay', 'on', true) AS is_relay,
           CASE WHEN NOT :durable::boolean THEN set_config('synchronous_commit', 'off', true) END AS is_quick
    FROM {own:leases} l
    WHERE l.partition >= 0 AND l.token = ANY (:tokens::bigint[]) AND {include:marked/sees_all}
    FOR KEY SHARE
)
