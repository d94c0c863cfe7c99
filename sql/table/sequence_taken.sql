-- Whether something has the name that the table's sequence would get.
SELECT to_regclass(format('%I.%I', {schema_text}, {text:seq})) IS NOT NULL
