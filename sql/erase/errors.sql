-- Takes the errors of the events with :ids out of the record of changes, and returns from how many rows. An alarm's
-- message does not say whose error it quotes, so every one that waits to be sent loses its cause.
WITH forgotten AS (
    UPDATE {own:changes} c SET old_error = NULL WHERE c.event_id = ANY (:ids::text[]) AND c.old_error IS NOT NULL
    RETURNING 1
),
unquoted AS (
    UPDATE {own:alarms} a SET unsent = jsonb_set(a.unsent::jsonb, '{cause}', 'null')::text
    WHERE a.unsent::jsonb ->> 'cause' IS NOT NULL
)
SELECT count(*) FROM forgotten
