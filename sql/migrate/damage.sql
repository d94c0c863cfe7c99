-- What the table's conditions report and migrate can mend.
SELECT c.message FROM (
    {include:conditions/table}
) AS c (level, message, hint)
WHERE c.hint ~ 'outbox migrate'
