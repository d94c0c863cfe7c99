-- Notes that :session was signed out, and forgets those that have run out by themselves since. They stand among the
-- alarms, where the instances tell each other things, since signing out must not depend on a further grant.
WITH forgotten AS (
    DELETE FROM {own:alarms} a WHERE starts_with(a.name, 'signed out ') AND a.told_at < now() - interval '1 day'
)
INSERT INTO {own:alarms} (name) VALUES ('signed out ' || :session::text) ON CONFLICT DO NOTHING
