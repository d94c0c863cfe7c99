-- How far :change has come, if it has begun. It has an answer once it is through, if it may be asked for again.
SELECT CASE WHEN c.action <> 'nothing' THEN c.number END AS number, c.answer, {include:ops/change_count} AS count
FROM {own:changes} c WHERE c.change = :change::uuid AND c.place = 1
