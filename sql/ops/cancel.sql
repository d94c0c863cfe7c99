-- Gives events up. The trigger leaves notices, by which the streams that they held go on.
WITH {include:ops/picked},
changed AS (
    UPDATE {table} e SET {set_cancelled}, {bare:locked_by} = NULL, {bare:locked_until} = NULL
    FROM picked x WHERE {id} = x.id AND e.outbox_seq + 0 = x.seq AND x.branch = ''
),
{include:branches/change}
{include:ops/outcomes}
