-- The name for a copy's sequence: the usual one, unless something has it that is not behind a column outbox_seq.
SELECT CASE WHEN usual IS NULL OR EXISTS (
           SELECT FROM pg_depend d JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
           WHERE d.classid = 'pg_class'::regclass AND d.objid = usual AND d.deptype = 'i' AND a.attname = 'outbox_seq')
       THEN {text:seq} ELSE {text:outbox_seq} END
FROM to_regclass(format('%I.%I', {schema_text}, {text:seq})) AS usual
