-- The columns that a source's function reads under an old name, each with its present one. $1 and $2 name the table.
SELECT c.name, c.present
FROM ({include:sources/recorded}) s, unnest(s.columns, s.present) AS c (name, present)
WHERE s.relid = format('%I.%I', $1::text, $2::text)::regclass AND c.name <> c.present
