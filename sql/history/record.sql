-- Adds one instance's look to the minutes of the last :elapsed_ms. Each gets its share of what was published; of the
-- other figures it keeps the highest. :figures is as that column. A minute keeps the :most that matter most.
INSERT INTO {own:history} AS h (slot, minute, watched_since, watched_until, figures)
SELECT floor(extract(epoch FROM m.minute) / 60)::bigint % 1440, m.minute,
       now() - :watched_ms::bigint * interval '1 ms', now(),
       (SELECT jsonb_object_agg(f.key, jsonb_set(f.value, '{0}', to_jsonb(round((f.value ->> 0)::numeric * s.share, 2))))
        FROM jsonb_each(:figures::text::jsonb) f)
FROM (SELECT now() - :elapsed_ms::bigint * interval '1 ms' AS began) b,
     generate_series(date_bin('1 min', b.began, 'epoch'), now(), '1 min') AS m (minute),
     LATERAL (SELECT extract(epoch FROM least(now(), m.minute + '1 min') - greatest(b.began, m.minute))
                     * 1000 / :elapsed_ms AS share) s
ORDER BY m.minute
ON CONFLICT (slot) DO UPDATE
SET minute = excluded.minute,
    watched_since = least(excluded.watched_since, CASE WHEN h.minute = excluded.minute THEN h.watched_since END),
    watched_until = excluded.watched_until,
    figures = (
        SELECT jsonb_object_agg(x.key, jsonb_build_array(x.published, x.backlog, x.failed, x.age)) FROM (
            SELECT f.key, sum((f.value ->> 0)::numeric) AS published, max((f.value ->> 1)::bigint) AS backlog,
                   max((f.value ->> 2)::bigint) AS failed, max((f.value ->> 3)::bigint) AS age
            FROM (SELECT * FROM jsonb_each(excluded.figures)
                  UNION ALL
                  SELECT * FROM jsonb_each(h.figures) WHERE h.minute = excluded.minute) f
            GROUP BY f.key ORDER BY f.key = '' DESC, failed DESC, backlog DESC, published DESC LIMIT :most::bigint) x)
