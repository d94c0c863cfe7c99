-- A condition that is false once an append-only table has taken the marked table's name. It guards the writes that no
-- lease guards, until their connection has learnt of that.
pg_relation_filenode({table_regclass}) IS NOT NULL
