-- Whether a table of this name was migrated, and the one that has the name now is another; and whether the script of
-- `migrate --print` would go wrong on it, as it has our columns or the original has our names.
SELECT m.was_migrated AND (m.original_is_there OR m.is_bare OR m.lacks_sequence),
       m.has_columns OR m.original_is_there
FROM (
    SELECT EXISTS (SELECT FROM pg_attribute a WHERE a.attname = 'deployment'
                   AND a.attrelid = to_regclass(format('%I.%I', {schema_text}, {text:schema}))) AS was_migrated,
           coalesce(i.indrelid <> {table_oid}, false) AS original_is_there,
           i.indrelid IS NULL AND NOT EXISTS (SELECT FROM pg_trigger t
                                              WHERE t.tgrelid = {table_oid} AND t.tgname = {text:refile}) AS is_bare,
           a.attnum IS NOT NULL AS has_columns, coalesce(a.attidentity = '', false) AS lacks_sequence
    FROM (SELECT) one
    LEFT JOIN pg_index i ON i.indexrelid = to_regclass(format('%I.%I', {schema_text}, {text:created}))
    LEFT JOIN pg_attribute a ON a.attrelid = {named_oid} AND a.attname = 'outbox_seq'
) m
