-- Ends the pause of the destination $1, or with NULL all, and returns a row for each. $2 who, $3 why.
WITH resumed AS (
    DELETE FROM {own:pauses} p WHERE $1::text IS NULL OR p.destination = $1 RETURNING p.destination
),
{include:ops/expire_changes}
INSERT INTO {own:changes} (action, changed_by, reason, destination)
SELECT 'resume', $2::text, $3::text, nullif(r.destination, '') FROM resumed r
RETURNING destination
