-- 1 if :session was signed out, else 0.
SELECT count(*) FROM {own:alarms} a WHERE a.name = 'signed out ' || :session::text
