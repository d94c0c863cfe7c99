-- Notes that :alarm has something new to tell.
UPDATE {own:alarms} a
SET first_news_at = coalesce(a.first_news_at, now()), last_news_at = now()
WHERE a.name = :alarm
