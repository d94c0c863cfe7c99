-- The runs r into which store/marked/batches.c has cut :events, each within one bucket.
(SELECT unnest(:buckets::bigint[]) AS bucket, unnest(:firsts::bigint[])::int AS first, unnest(:lasts::bigint[])::int AS last,
        unnest(:destinations::text[]) AS destination, unnest(:branches::text[]) AS branch,
        nullif(unnest(:schema_ids::bigint[]), 0)::int AS schema_id) r
