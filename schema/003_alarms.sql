-- What the instances have said of each alarm, so that only one of them says it.

CREATE TABLE IF NOT EXISTS {own:alarms} (
    name text PRIMARY KEY,
    firing boolean NOT NULL DEFAULT false,
    revision bigint NOT NULL DEFAULT 0,    -- rises with each message
    told_at timestamptz NOT NULL DEFAULT now(),
    first_news_at timestamptz,             -- of the failures that no message has told of yet
    last_news_at timestamptz,
    unsent text,                           -- the last message, until the webhook has taken it
    send_at timestamptz
);

INSERT INTO {own:alarms} (name) VALUES ('failed_events'), ('old_events') ON CONFLICT DO NOTHING;
