-- Takes the turn to tell of :alarm, unless someone has since :revision was read.
-- :message is for the webhook, and may be NULL.
UPDATE {own:alarms} a
SET firing = :firing, revision = a.revision + 1, told_at = now(), first_news_at = NULL, last_news_at = NULL,
    unsent = :message, send_at = now()
WHERE a.name = :alarm AND a.revision = :revision
RETURNING a.revision
