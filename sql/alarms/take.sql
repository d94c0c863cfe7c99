-- Takes the unsent message of :alarm for :hold_ms; after that any instance tries it again.
UPDATE {own:alarms} a SET send_at = now() + :hold_ms::bigint * interval '1 ms'
WHERE a.name = :alarm AND a.unsent IS NOT NULL AND a.send_at <= now()
RETURNING a.unsent, a.revision
