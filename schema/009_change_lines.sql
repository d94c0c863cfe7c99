-- What operators' changes need. Every statement may be run again.

-- The rows that one command or request adds to the record share `change`, and `place` counts them. The first stands for
-- the whole, and keeps the answer to a request that may come again. Such a request that changed nothing has one row,
-- whose action is 'nothing'.
ALTER TABLE {own:changes}
    ADD COLUMN IF NOT EXISTS change uuid,
    ADD COLUMN IF NOT EXISTS place bigint NOT NULL DEFAULT 1,
    ADD COLUMN IF NOT EXISTS branch text,
    ADD COLUMN IF NOT EXISTS answer json;

CREATE UNIQUE INDEX IF NOT EXISTS {name:changes_place} ON {own:changes} (change, place);
CREATE INDEX IF NOT EXISTS {name:changes_first} ON {own:changes} (number) WHERE place = 1;

-- A fingerprint of the routes of the partition's latest owner, with their URLs and formats.
ALTER TABLE {own:partitions} ADD COLUMN IF NOT EXISTS full_routes bigint;

UPDATE {own:schema} SET compatible = greatest(compatible, 8);
