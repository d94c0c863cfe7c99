-- The statement that lets this role keep the history.
SELECT format('GRANT SELECT, INSERT, UPDATE ON %I.%I TO %I;', {schema_text}, {text:history}, current_user)
