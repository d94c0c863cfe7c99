-- The ids of the selected events, in insert order or, with $16, against it.
WITH {include:ops/selected}
SELECT s.id FROM selected s ORDER BY CASE WHEN $16::boolean THEN s.seq END DESC, s.seq, s.at
