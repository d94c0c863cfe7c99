-- Records the columns and storage options that this step gave the table, so that uninstall takes away just those.
-- Of a table that the step made, only the columns with our prefixes count: the rest are the application's.
DO $outbox$
DECLARE
    existing text[] := current_setting('outbox.existing');
    columns text[] := ARRAY(
        SELECT a.attname FROM pg_attribute a
        WHERE a.attrelid = {table_oid} AND a.attnum > 0 AND NOT a.attisdropped
          AND concat(a.attrelid, '.', a.attname) <> ALL (existing)
          AND (a.attrelid::text = ANY (existing) OR a.attname ~ '^(outbox|published)_'));
    options text[] := ARRAY(SELECT o FROM pg_class c, unnest(c.reloptions) o
                            WHERE c.oid = {table_oid} AND concat(c.oid, ' ', o) <> ALL (existing));
BEGIN
    IF columns || options = '{}' THEN
        RETURN;
    ELSIF NOT EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = {regclass:schema} AND a.attname = 'added') THEN
        ALTER TABLE {own:schema} ADD COLUMN added text[];
    END IF;
    -- With outbox_seq a table is taken on anew.
    UPDATE {own:schema} SET added = CASE WHEN 'outbox_seq' <> ALL (columns) THEN added END || columns || options;
END
$outbox$;
