-- Whether a trigger copies into the table.
SELECT EXISTS (SELECT FROM pg_proc p JOIN pg_trigger t ON t.tgfoid = p.oid
               WHERE p.proname = {text:copy} AND p.pronamespace = quote_ident({schema_text})::regnamespace
                 AND t.tgenabled IN ('O', 'A'))
