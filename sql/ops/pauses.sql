-- The pauses in force.
SELECT nullif(p.destination, '') AS destination, p.paused_at AS since, p.paused_by AS by, p.reason
FROM {own:pauses} p ORDER BY p.destination
