-- 1 if a batch was ever leased beside the table, or an instance is about to lease one; else 0.
SELECT (pg_relation_size({regclass:batches}) > 0 OR EXISTS (SELECT FROM {own:instances} i WHERE i.leases_batches))::int
