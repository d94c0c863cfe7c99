-- The state of :alarm. Ages are in ms, on the database's clock.
SELECT a.firing, a.revision,
       (extract(epoch FROM now() - a.told_at) * 1000)::bigint,
       a.first_news_at IS NOT NULL,
       (extract(epoch FROM now() - a.first_news_at) * 1000)::bigint,
       (extract(epoch FROM now() - a.last_news_at) * 1000)::bigint,
       a.unsent IS NOT NULL
FROM {own:alarms} a
WHERE a.name = :alarm
