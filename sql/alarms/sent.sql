-- The webhook has taken the message of :alarm at :revision.
UPDATE {own:alarms} a SET unsent = NULL WHERE a.name = :alarm AND a.revision = :revision
