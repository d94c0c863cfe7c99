-- Members of JSON columns, and ids of several columns. Every statement may be run again.

-- Older programs refuse the settings that need any of this, and run on as before with all others.
UPDATE {own:schema} SET compatible = greatest(compatible, 4);

{include:table/column_functions}

-- A change of mapping sets the version back, and the index may then be that of other columns.
DO $outbox$
BEGIN
    IF EXISTS (SELECT FROM {own:schema} m WHERE m.version < 7) AND
       to_regclass(format('%I.%I', {schema_text}, {text:joined_id})) IS NOT NULL THEN
        DROP INDEX {own:joined_id};
    END IF;
END
$outbox$;

-- Not unique: columns that differ may join to the same text, and that must not fail the application's INSERT.
-- For an id of one column, id_index names an index that is there, so nothing is built.
CREATE INDEX IF NOT EXISTS {name:id_index} ON {table} (({bare:id}));
