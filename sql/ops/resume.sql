-- Ends the pause of :destination, or with NULL all, and returns each as ops/pauses.sql does.
WITH meant AS MATERIALIZED (
    SELECT p.* FROM {own:pauses} p WHERE :destination::text IS NULL OR p.destination = :destination
    ORDER BY p.destination FOR UPDATE
),
resumed AS (
    DELETE FROM {own:pauses} p USING meant m WHERE p.destination = m.destination AND NOT :dry_run::boolean
    RETURNING p.destination
),
{include:ops/expire_changes},
recorded AS (
    INSERT INTO {own:changes} (change, place, action, changed_by, reason, destination)
    SELECT :change::uuid, row_number() OVER (ORDER BY r.destination), 'resume', :author::text, :reason::text,
           nullif(r.destination, '')
    FROM resumed r
)
SELECT nullif(m.destination, '') AS destination, m.paused_at AS since, m.paused_by AS by, m.reason FROM meant m
