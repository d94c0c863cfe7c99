-- The CTEs that a change begins with. They lock the rows that it may change, and record it. It waits for no row,
-- and so cannot deadlock with a worker over two. The record outlives the event, so it takes no HTTP response.
-- The record has :recorded rows of this :change so far.
seen AS MATERIALIZED (
    SELECT {id} AS id FROM {events} e WHERE {id} = ANY (:ids)
),
locked AS MATERIALIZED (
    SELECT * FROM (SELECT {include:ops/before_change} FROM {table} e WHERE {id} = ANY (:ids) AND {include:marked/is_marked}
                   FOR NO KEY UPDATE OF e SKIP LOCKED) k
    UNION ALL
    -- An event in a segment is changed only once it has been set aside.
    SELECT {include:ops/before_change} FROM {events} e
    WHERE {id} = ANY (:ids) AND {is_appended} AND (:dry_run::boolean OR NOT {include:ops/may_change})
),
picked AS MATERIALIZED (
    SELECT k.* FROM locked k WHERE k.obstacle IS NULL AND NOT :dry_run
    ORDER BY k.seq, k.created_at
),
recorded AS (
    INSERT INTO {own:changes} (change, place, action, changed_by, reason, event_id, branch, destination, old_status,
                               old_attempts, old_error, old_partition, old_offset)
    SELECT :change::uuid, :recorded::bigint + row_number() OVER (ORDER BY x.seq, x.created_at),
           :action::text, :author::text, :reason::text, x.id::text, nullif(x.branch, ''), x.was ->> 'destination', x.status,
           (x.was ->> 'attempts')::int, substring(x.was ->> 'error' FROM {include:ops/without_response}),
           (x.was ->> 'partition')::int, (x.was ->> 'offset')::bigint
    FROM picked x
),
{include:ops/expire_changes}
