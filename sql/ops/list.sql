-- The first :limit of the selected events. Each order is total, so a cursor passes over nothing: the queues by number,
-- the processed by falling number, and all else by falling time.
WITH {include:ops/selected}
SELECT s.seq, s.identity, r.*
FROM (SELECT s.*, row_number() OVER (
                 ORDER BY CASE :access_path WHEN 'queues' THEN s.seq WHEN 'processed' THEN -greatest(s.seq, 0) END,
                          s.at DESC, s.seq DESC, s.identity DESC) AS place
      FROM selected s ORDER BY place LIMIT :limit) s
CROSS JOIN LATERAL (SELECT {include:ops/kind} AS kind, {include:ops/summary} FROM {events} e
                    WHERE {include:ops/is_found} OFFSET 0) r
ORDER BY s.place
