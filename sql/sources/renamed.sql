-- The columns of :schema.:table that its function reads under an old name, each with its present one.
SELECT c.name, c.present
FROM ({include:sources/recorded}) s, unnest(s.columns, s.present) AS c (name, present)
WHERE s.relid = format('%I.%I', :schema::text, :table::text)::regclass AND c.name <> c.present
