-- Keeps the :answer of :change, which has :recorded rows. If it has none, it takes the first place like any other.
WITH kept AS (
    UPDATE {own:changes} c SET answer = :answer::json WHERE c.change = :change::uuid AND c.place = 1 AND :recorded::bigint > 0
),
{include:ops/expire_changes}
INSERT INTO {own:changes} (change, action, changed_by, answer)
SELECT :change, 'nothing', :author::text, :answer WHERE :recorded = 0
