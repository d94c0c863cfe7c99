-- The figures of :destination, or with '' of all, for each :step_minutes of the last :hours. They are NULL where no
-- instance watched, or where the minute had :most others.
WITH minutes AS (
    SELECT m.minute, h.watched_until, h.figures -> :destination::text AS figures,
           (SELECT count(*) FROM jsonb_object_keys(h.figures)) >= :most::bigint AS is_full,
           -- After the last row, a living instance is watching, and would have written of anything but quiet.
           coalesce(min(h.watched_since) OVER (ORDER BY m.minute DESC),
                    (SELECT min(i.started_at) FROM {own:instances} i WHERE i.expires_at >= now())) AS watched_since
    FROM generate_series(date_bin(:step_minutes::bigint * interval '1 min', now() - :hours::bigint * interval '1 hour', 'epoch'),
                         now(), '1 min') AS m (minute)
    LEFT JOIN {own:history} h ON h.slot = (floor(extract(epoch FROM m.minute) / 60)::bigint % 1440)::integer
                             AND h.minute = m.minute
), known AS (
    -- The next look, which is at most 30 s away, may still add to the latest minutes.
    SELECT m.*, m.minute > now() - interval '100 s' AS is_open,
           m.figures IS NOT NULL OR (NOT m.is_full AND m.watched_since < m.minute + '1 min') AS is_known
    FROM minutes m
)
SELECT date_bin(:step_minutes * interval '1 min', k.minute, 'epoch') AS time,
       round(sum(v.published), 2)::float8 AS published,
       round(sum(v.published) / sum(v.seconds), 3)::float8 AS rate,
       max(v.backlog) AS backlog, max(v.failed) AS failed, max(v.age) AS oldest_age_seconds
FROM known k
LEFT JOIN LATERAL (
    SELECT coalesce((k.figures ->> 0)::numeric, 0) AS published, coalesce((k.figures ->> 1)::bigint, 0) AS backlog,
           coalesce((k.figures ->> 2)::bigint, 0) AS failed, coalesce((k.figures ->> 3)::bigint, 0) AS age,
           CASE WHEN k.is_open THEN greatest(0.001, least(60, extract(epoch FROM k.watched_until - k.minute))) ELSE 60 END
               AS seconds
    WHERE k.is_known AND (NOT k.is_open OR k.watched_until IS NOT NULL)) v ON true
WHERE NOT k.is_open OR k.watched_until IS NOT NULL
GROUP BY 1 ORDER BY 1
