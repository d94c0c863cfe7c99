-- Drops the news of :alarm, which was mended before anyone was told.
UPDATE {own:alarms} a SET first_news_at = NULL, last_news_at = NULL WHERE a.name = :alarm
