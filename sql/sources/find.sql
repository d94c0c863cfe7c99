-- The recorded sources that :schema.:table may mean, as they were recorded or as they are called now.
-- A NULL :schema is any, as this role's search path need not be that of the role that migrated.
-- Unless the table :exists, the case of its name has been folded.
SELECT DISTINCT s.schema, s.name
FROM ({include:sources/recorded}) s,
     LATERAL (VALUES (s.schema, s.name), (s.carrier_schema::text, s.carrier_name::text)) AS called (schema, name)
WHERE (called.schema, called.name) = (coalesce(:schema::text, called.schema), :table::text)
   OR NOT :exists::boolean AND lower(coalesce(:schema, called.schema)) = lower(called.schema) AND lower(:table) = lower(called.name)
