-- Operators' changes, with what each replaced. Every change deletes some of the expired ones.

CREATE TABLE IF NOT EXISTS {own:changes} (
    number bigint GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME {own:changes_seq}) PRIMARY KEY,
    changed_at timestamptz NOT NULL DEFAULT now(),
    action text NOT NULL,
    changed_by text NOT NULL,
    reason text,
    event_id text,
    destination text,
    old_status integer,
    old_attempts integer,
    old_error text,
    old_partition integer,
    old_offset bigint
);
CREATE INDEX IF NOT EXISTS {name:changes_event} ON {own:changes} (event_id, number);
