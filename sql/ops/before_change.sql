-- What a change must know of e, or of the branch that it is for.
{id} AS id, e.outbox_seq AS seq, {identity} AS identity, {created_at}::timestamptz AS created_at,
{include:branches/meant} AS branch, {include:branches/status} AS status, {include:ops/obstacle} AS obstacle,
CASE {include:branches/meant} WHEN '' THEN {include:batches/locked_until} IS NOT NULL ELSE EXISTS (
    SELECT FROM {include:batches/current} WHERE w.branch IN ('', :branch) AND w.locked_until IS NOT NULL) END AS was_leased,
{include:ops/holder} IS NOT NULL OR ({deliver_at} > now()) IS TRUE AS is_waiting,
CASE {include:branches/meant}
    WHEN '' THEN jsonb_build_object('destination', e.published_topic, 'attempts', {retry_count}, 'error', {error_message}::text,
                                    'partition', e.published_partition, 'offset', e.published_offset)
    ELSE coalesce(e.outbox_deliveries -> :branch, '{}') || jsonb_build_object('destination', :branch) END AS was
