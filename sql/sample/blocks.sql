-- The rows of the table's last blocks, where new rows mostly are, and of some of the blocks before them.
SELECT * FROM {table} WHERE ctid >= '({tail},0)'
UNION ALL
SELECT * FROM {table} TABLESAMPLE SYSTEM (least(100, 100.0 * {blocks} / greatest({tail}, 1))) REPEATABLE (0)
WHERE ctid < '({tail},0)'
