-- The webhook has taken the message of alarm $1 at revision $2.
UPDATE {own:alarms} a SET unsent = NULL WHERE a.name = $1 AND a.revision = $2
