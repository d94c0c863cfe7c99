-- The first :limit of the selected events: a queue's oldest, or else the newest.
WITH {include:ops/selected}
SELECT r.*
FROM (SELECT s.tid FROM selected s
      ORDER BY CASE WHEN :access_path = 'queues' THEN s.seq END, s.at DESC, s.seq DESC LIMIT :limit) s
CROSS JOIN LATERAL (SELECT {include:ops/summary} FROM {table} e WHERE e.ctid = s.tid OFFSET 0) r
