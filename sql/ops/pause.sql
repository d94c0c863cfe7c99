-- Pauses the destination $1, or with NULL all, and returns a row if that is new. $2 who, $3 why.
WITH paused AS (
    INSERT INTO {own:pauses} (destination, paused_by, reason) VALUES (coalesce($1::text, ''), $2::text, $3::text)
    ON CONFLICT DO NOTHING
    RETURNING destination
),
{include:ops/expire_changes}
INSERT INTO {own:changes} (action, changed_by, reason, destination)
SELECT 'pause', $2, $3, nullif(p.destination, '') FROM paused p
RETURNING destination
