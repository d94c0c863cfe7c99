-- The statement that would let this role keep the history; no row if it may already.
SELECT format('GRANT SELECT, INSERT, UPDATE ON %I.%I TO %I;', {schema_text}, {text:history}, current_user)
FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE']) AS needed
WHERE NOT has_table_privilege({regclass:history}, needed) LIMIT 1
