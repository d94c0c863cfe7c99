-- The first :limit of the selected events: a queue's oldest, or else the newest.
WITH {include:ops/selected}
SELECT r.*
FROM (SELECT s.tid, s.seq FROM selected s
      ORDER BY CASE WHEN :access_path = 'queues' THEN s.seq END, s.at DESC, s.seq DESC LIMIT :limit) s
CROSS JOIN LATERAL (SELECT {include:ops/summary} FROM {events} e WHERE e.ctid = s.tid AND e.outbox_seq = s.seq OFFSET 0) r
