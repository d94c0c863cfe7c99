-- The row triggers on a source. Each is known by its function and its `kind`, which is pg_trigger.tgtype, so it may
-- be renamed. In `event`, the argument is the columns that are read.
--
-- The second never fires. Through it PostgreSQL refuses to drop or retype those columns, and keeps their new names.
--
-- An UPDATE that moves a row between partitions fires BEFORE UPDATE, AFTER DELETE and AFTER INSERT, and their WHEN
-- clauses are evaluated in that order before the next row is touched. `for_moves` passes a note along them, in a
-- setting: an insert is left out only if it has the id of a row that was updated and then deleted just before it.
-- The arguments are the setting's name, the id that the update gives, and the id that is inserted.
SELECT * FROM (
VALUES (5::int2, {text:copy}, true, false, 'AFTER INSERT',
        'CASE current_setting(%1$s, true) WHEN concat(''moved '', %3$s) THEN set_config(%1$s, '''', true) IS NULL'
        ' ELSE true END'),
       (17::int2, {text:copy_columns}, false, false, 'AFTER UPDATE OF %s', 'false'),
       (19::int2, {text:copy_update}, true, true, 'BEFORE UPDATE',
        'set_config(%1$s, concat(OLD.tableoid, OLD.ctid, '' '', %2$s), true) IS NULL'),
       (9::int2, {text:copy_delete}, true, true, 'AFTER DELETE',
        'CASE split_part(current_setting(%1$s, true), '' '', 1) WHEN concat(OLD.tableoid, OLD.ctid)'
        ' THEN set_config(%1$s, regexp_replace(current_setting(%1$s), ''^[^ ]*'', ''moved''), true) IS NOT NULL END')
) AS k (kind, name, copies, for_moves, event, condition)
