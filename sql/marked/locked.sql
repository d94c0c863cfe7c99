-- The fence, and a CTE that locks the unchanged rows if :locks_first. It passes over those that are locked already.
{include:marked/fence},
locked AS MATERIALIZED (
    SELECT e.ctid AS tid FROM {table} e WHERE :locks_first::boolean AND {include:marked/unchanged}
    FOR NO KEY UPDATE SKIP LOCKED
)
