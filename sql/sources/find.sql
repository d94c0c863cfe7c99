-- The recorded sources that a name may mean, as they were recorded or as they are called now.
-- $1 its schema, or NULL for any, as this role's search path need not be that of the role that migrated. $2 its name.
-- $3 whether it leads to a table; if not, its case has been folded.
SELECT DISTINCT s.schema, s.name
FROM ({include:sources/recorded}) s,
     LATERAL (VALUES (s.schema, s.name), (s.carrier_schema::text, s.carrier_name::text)) AS called (schema, name)
WHERE (called.schema, called.name) = (coalesce($1::text, called.schema), $2::text)
   OR NOT $3::boolean AND lower(coalesce($1, called.schema)) = lower(called.schema) AND lower($2) = lower(called.name)
