-- Whether migrate has left its record.
EXISTS (SELECT FROM pg_attribute a WHERE a.attname = 'deployment'
        AND a.attrelid = to_regclass(format('%I.%I', {schema_text}, {text:schema})))
