-- 1 if a batch was ever leased beside the table, and else 0. It needs no right.
SELECT (pg_relation_size({regclass:batches}) > 0)::int
