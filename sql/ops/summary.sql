-- The columns that describe e. store/operator/deliveries.c turns the last of them into its deliveries.
{id}::text AS id, {include:ops/status_name}[{status} + 1] AS status,
{is_pending} AND ({deliver_at} > now()) IS TRUE AS delayed, {include:ops/is_erased} AS erased,
left({event_type}::text, 2000) AS event_type, left({key}, 2000) AS key, left({correlation_id}, 2000) AS correlation_id,
{created_at}::timestamptz AS created_at, {deliver_at}::timestamptz AS deliver_at,
{processed_at}::timestamptz AS processed_at, coalesce({retry_count}, 0)::int AS attempts,
substring(left({error_message}::text, 2000) FROM {include:ops/without_response}) AS error,
e.published_partition AS partition, e.published_offset AS offset,
{include:ops/routing},
(SELECT json_object_agg(q.own_branch, json_build_object(
            'held_by', (SELECT {include:ops/holds} FROM (SELECT q.*) w),
            'waits_for', coalesce(q.cause, (SELECT w.cause FROM {include:waiting/first_attempts} AND q.due_at = '-infinity'
                                            ORDER BY w.due_at, w.seq LIMIT 1)),
            'retry_at', CASE WHEN q.due_at > now() THEN to_char(q.due_at, {include:ops/time_format}) END))
 FROM ({include:ops/stream_head}) q) AS waits
