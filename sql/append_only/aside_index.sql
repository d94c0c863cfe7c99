-- An id may come twice, so the aside table has this in place of a primary key.
CREATE INDEX IF NOT EXISTS {name:aside_id} ON {table} (id);
