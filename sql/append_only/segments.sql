-- For each segment: whether it is the one that inserts go to, its least and greatest number if it has rows, and how many
-- ms ago the first of them was sent or set aside.
SELECT s.number = (SELECT q.last_value >> {SEGMENT_BITS} FROM {own:segment_seq} q), s.first, s.last, (
           SELECT (extract(epoch FROM now() - min(r.noted_at)) * 1000)::bigint FROM (
               SELECT r.noted_at FROM {own:receipts} r
               WHERE r.bucket BETWEEN s.first >> {BUCKET_BITS} AND s.last >> {BUCKET_BITS} AND (
                   SELECT true FROM {include:append_only/in_segment} AND e.outbox_seq >= r.bucket << {BUCKET_BITS}
                   AND e.outbox_seq < (r.bucket + 1) << {BUCKET_BITS} AND {event_hash} = ANY (r.events)
                   ORDER BY e.outbox_seq LIMIT 1)
               ORDER BY r.bucket LIMIT 16) r)
FROM (
    SELECT s.number, (SELECT e.outbox_seq FROM {include:append_only/in_segment} ORDER BY 1 LIMIT 1) AS first,
           (SELECT e.outbox_seq FROM {include:append_only/in_segment} ORDER BY 1 DESC LIMIT 1) AS last
    FROM generate_series(0::bigint, {SEGMENTS} - 1) AS s (number) OFFSET 0
) s
