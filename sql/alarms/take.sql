-- Takes the unsent message of alarm $1 for $2 ms; after that any instance tries it again.
UPDATE {own:alarms} a SET send_at = now() + $2::bigint * interval '1 ms'
WHERE a.name = $1 AND a.unsent IS NOT NULL AND a.send_at <= now()
RETURNING a.unsent, a.revision
