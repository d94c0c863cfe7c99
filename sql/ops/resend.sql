-- Makes events pending, with fresh attempts. The trigger numbers them, in the order of this update.
WITH {include:ops/picked},
changed AS (
    UPDATE {table} e
    SET {set_pending}, {bare:retry_count} = 0, {bare:error_message} = NULL,
        {bare:locked_by} = NULL, {bare:locked_until} = NULL, published_partition = NULL, published_offset = NULL
    FROM picked x WHERE {id} = x.id AND e.outbox_seq + 0 = x.seq AND x.branch = ''
),
{include:branches/change}
{include:ops/outcomes}
