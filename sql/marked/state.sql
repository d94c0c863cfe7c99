-- What a relay must know of e besides its content.
{include:marked/reference} AS reference, coalesce({retry_count}, 0)::int AS attempts,
{include:marked/foreign} AS is_foreign, {created_at}::timestamptz AS created_at, {deliver_at}::timestamptz AS deliver_at
