-- What an HTTP receiver answered may quote the payload, so only the event's own row keeps it.
-- Earlier versions also stored it here, where it outlives the event.

UPDATE {own:changes} c SET old_error = split_part(c.old_error, ':', 1) WHERE c.old_error ~ '^HTTP [0-9][^:]*:';
UPDATE {own:lanes} l SET cause = split_part(l.cause, ':', 1) WHERE l.cause ~ '^HTTP [0-9][^:]*:';

UPDATE {own:schema} SET compatible = greatest(compatible, 6);
