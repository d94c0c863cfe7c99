-- Pauses :destination, or with NULL all, and returns a row if that is new.
WITH paused AS (
    INSERT INTO {own:pauses} (destination, paused_by, reason)
    SELECT coalesce(:destination::text, ''), :author::text, :reason::text WHERE NOT :dry_run::boolean
    ON CONFLICT DO NOTHING
    RETURNING destination
),
{include:ops/expire_changes},
recorded AS (
    INSERT INTO {own:changes} (change, action, changed_by, reason, destination)
    SELECT :change::uuid, 'pause', :author, :reason, :destination FROM paused
)
SELECT :destination AS destination
WHERE CASE WHEN :dry_run THEN NOT EXISTS (SELECT FROM {own:pauses} p WHERE p.destination = coalesce(:destination, ''))
           ELSE EXISTS (SELECT FROM paused) END
