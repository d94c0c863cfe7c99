-- Removes up to :limit entries of the partition's streams, and makes their numbers unread. Holds stay. Once there are
-- no more, it records our :routes, and makes failed branches' events unread too, as they may have got a destination.
-- Returns how many it removed.
WITH {include:marked/fence},
gone AS (
    DELETE FROM {waiting} w WHERE w.ctid = ANY (ARRAY(
        SELECT w.ctid FROM {waiting} w
        WHERE w.partition = (SELECT f.partition FROM fence f) AND w.stream IS NOT NULL AND w.state || '' = 'waiting'
        ORDER BY w.stream LIMIT :limit::bigint))
    RETURNING w.seq
),
rewound AS (
    UPDATE {own:partitions} p
    SET watermark = least(p.watermark, (SELECT min(g.seq) - 1 FROM gone g)),
        gaps = p.gaps + (
            SELECT coalesce(range_agg(int8range(w.seq, w.seq, '[]')), '{}') FROM {waiting} w
            WHERE w.state IN ('holding', 'failed') AND w.state > '' AND w.branch <> '' AND w.partition + 0 = p.partition
              AND NOT EXISTS (SELECT FROM gone)),
        routes = CASE WHEN NOT EXISTS (SELECT FROM gone) THEN :routes::bigint END
    WHERE p.partition = (SELECT f.partition FROM fence f)
)
SELECT count(*) FROM gone
