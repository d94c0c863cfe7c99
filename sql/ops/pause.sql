-- Pauses :destination, or with NULL all, and returns a row if that is new.
WITH paused AS (
    INSERT INTO {own:pauses} (destination, paused_by, reason) VALUES (coalesce(:destination::text, ''), :author::text, :reason::text)
    ON CONFLICT DO NOTHING
    RETURNING destination
),
{include:ops/expire_changes}
INSERT INTO {own:changes} (action, changed_by, reason, destination)
SELECT 'pause', :author, :reason, nullif(p.destination, '') FROM paused p
RETURNING destination
