-- Takes the turn to tell of alarm $1, unless someone has since revision $2 was read.
-- $3 whether it now fires, $4 the message for the webhook or NULL.
UPDATE {own:alarms} a
SET firing = $3, revision = a.revision + 1, told_at = now(), first_news_at = NULL, last_news_at = NULL,
    unsent = $4, send_at = now()
WHERE a.name = $1 AND a.revision = $2
RETURNING a.revision
