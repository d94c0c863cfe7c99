-- Ends the pause of :destination, or with NULL all, and returns a row for each.
WITH resumed AS (
    DELETE FROM {own:pauses} p WHERE :destination::text IS NULL OR p.destination = :destination RETURNING p.destination
),
{include:ops/expire_changes}
INSERT INTO {own:changes} (action, changed_by, reason, destination)
SELECT 'resume', :author::text, :reason::text, nullif(r.destination, '') FROM resumed r
RETURNING destination
