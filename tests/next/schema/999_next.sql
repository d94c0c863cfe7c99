-- The one migration of outbox_next. It changes what running instances use, as a compatible one may.

ALTER TABLE {own:instances} ADD COLUMN IF NOT EXISTS later text;
ALTER TABLE {own:partitions} ADD COLUMN IF NOT EXISTS later text;
ALTER TABLE {own:lanes} ADD COLUMN IF NOT EXISTS later text;
ALTER TABLE {own:schema} ADD COLUMN IF NOT EXISTS later text;

-- The version is still that of the program under test.
UPDATE {own:schema} SET compatible = version WHERE version < 999;
