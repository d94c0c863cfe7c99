-- How many blocks the table has.
SELECT pg_relation_size(pg_typeof(NULL::{table})::text::regclass) / current_setting('block_size')::int
