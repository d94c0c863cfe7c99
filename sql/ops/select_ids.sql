-- The ids of the selected events, in insert order unless :newest_first.
WITH {include:ops/selected}
SELECT s.id FROM selected s ORDER BY CASE WHEN :newest_first::boolean THEN s.seq END DESC, s.seq, s.at
