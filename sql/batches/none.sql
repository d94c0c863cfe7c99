-- No batch leases, with their columns.
(SELECT 0::bigint AS bucket, 0::bigint AS id, 0 AS writer, 0 AS turn, now() AS locked_until, '' AS locked_by,
        '' AS transaction, '{}'::bigint[] AS events, '' AS branch, 0 AS schema_id WHERE false)
