-- Ends the first migration, once migrate/take_on.sql is through.
SELECT {own:rewind}();
UPDATE {own:schema} SET origin = {own:origin}(), version = 1, migrated_at = now();
