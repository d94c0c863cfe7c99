-- An id may come twice, so the aside table has this in place of a primary key. It also keeps a statement that is sent
-- again from making a second copy.
CREATE UNIQUE INDEX IF NOT EXISTS {name:aside_id} ON {table} (id, outbox_seq);
