-- The CTEs, after ops/picked.sql, that give one branch of each event the :new_status, and the row the status and the error
-- that follow. The other branches stay as they are, even where only the row's status had said what that is.
-- Run them under leases/hold.sql, as they write entries.
rebranched AS MATERIALIZED (
    SELECT k.id, k.seq, (
        SELECT jsonb_object_agg(w.branch, CASE
            WHEN w.branch <> k.branch THEN w.member || jsonb_build_object('status', {include:deliveries/status})
            WHEN :new_status::int = 0 THEN jsonb_strip_nulls(jsonb_build_object('status', 0, 'schema_id', w.member -> 'schema_id'))
            ELSE w.member || jsonb_build_object('status', :new_status) END)
        FROM jsonb_each({include:branches/all}) AS w (branch, member)) AS deliveries
    FROM picked k, {table} e WHERE k.branch <> '' AND {id} = k.id AND e.outbox_seq + 0 = k.seq
),
branches_changed AS (
    UPDATE {table} e
    SET {set_status}, outbox_deliveries = x.deliveries, published_partition = NULL, published_offset = NULL,
        {bare:retry_count} = coalesce((x.worst ->> 'attempts')::int, 0), {bare:error_message} = x.worst ->> 'error',
        published_topic = coalesce(x.worst_name, e.published_topic)
    FROM (SELECT x.*, {include:deliveries/summed} AS status, d.key AS worst_name, d.value AS worst
          FROM rebranched x LEFT JOIN LATERAL (
              SELECT d.* FROM jsonb_each(x.deliveries) d WHERE d.value ? 'error' AND d.value -> 'status' <> '1'
              ORDER BY array_position(ARRAY['2', '0', '3'], d.value ->> 'status') LIMIT 1) d ON true) x
    WHERE {id} = x.id AND e.outbox_seq + 0 = x.seq
),
-- Order: a row with unfinished branches keeps its number, so that those keep their places. No relay reads it again, so
-- the branch that is to go gets an entry, from which the trigger's notice returns it to the end of its stream.
branches_listed AS (
    INSERT INTO {waiting} AS w (partition, seq, identity, xid, branch, state, due_at, left_stream)
    SELECT {partition}, k.seq, k.identity, 0, k.branch, 'cancelled', NULL, (:plans -> k.id::text ->> 'stream')::bigint
    FROM picked k, {table} e
    WHERE :new_status = 0 AND k.branch <> '' AND {id} = k.id AND e.outbox_seq + 0 = k.seq AND {status} IN (0, 2)
      AND ({deliver_at} > now()) IS NOT TRUE
    ON CONFLICT (seq, identity, xid, branch) DO UPDATE SET left_stream = excluded.left_stream
    WHERE w.stream IS NULL AND w.left_stream IS NULL
)
