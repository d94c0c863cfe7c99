-- The fence, and a CTE that locks the unchanged rows. The application comes first: a row that someone else has locked
-- is passed over, so that we never wait while we hold rows, and no statement can deadlock with ours.
{include:marked/fence},
locked AS MATERIALIZED (
    SELECT e.ctid AS tid FROM {table} e WHERE {include:marked/unchanged} FOR NO KEY UPDATE SKIP LOCKED
)
