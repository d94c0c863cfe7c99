-- Takes the content out of events, and gives up the unfinished ones. Run it under leases/hold.sql, as it writes to
-- their entries.
WITH {include:ops/picked},
finished AS (
    UPDATE {table} e SET {set_erased}, {include:erase/deliveries}
    FROM picked x WHERE {id} = x.id AND e.outbox_seq + 0 = x.seq AND x.status IN (1, 3)
),
given_up AS (
    UPDATE {table} e SET {set_erased}, {include:erase/deliveries}, {set_cancelled},
        {bare:locked_by} = NULL, {bare:locked_until} = NULL
    FROM picked x WHERE {id} = x.id AND e.outbox_seq + 0 = x.seq AND x.status IN (0, 2)
),
unexplained AS (
    UPDATE {waiting} w SET cause = NULL FROM picked x
    WHERE (w.seq, w.identity) = (x.seq, x.identity) AND w.cause IS NOT NULL
)
{include:ops/outcomes}
