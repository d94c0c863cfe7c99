-- The unread numbers lie from :firsts to :lasts, and above :watermark.
WITH {include:marked/fence}
UPDATE {own:partitions} p
SET watermark = :watermark::bigint,
    gaps = (SELECT coalesce(range_agg(int8range(g.first, g.last, '[]')), '{}')
            FROM ROWS FROM (unnest(:firsts::bigint[]), unnest(:lasts::bigint[])) AS g (first, last))
WHERE p.partition = ANY (ARRAY(SELECT f.partition FROM fence f))
