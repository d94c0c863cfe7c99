-- What migrate has recorded, and whether a trigger copies into the table.
SELECT m.version, m.partitions, m.mapping,
       EXISTS (SELECT FROM pg_proc p JOIN pg_trigger t ON t.tgfoid = p.oid
               WHERE p.proname = {text:copy} AND p.pronamespace = quote_ident({schema_text})::regnamespace
                 AND t.tgenabled IN ('O', 'A'))
FROM {own:schema} m
