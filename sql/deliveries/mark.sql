-- Notes in each row that some of its branches were delivered, as its member of :patches says, and marks it once all were.
-- Returns the ordinal and the new version of each row that it wrote, and the ordinals of those that are processed now.
-- The other parameters are as in marked/mark.sql.
WITH {include:marked/locked},
patched AS MATERIALIZED (
    SELECT e.ctid AS tid, p.n, x.* FROM {table} e,
         LATERAL (SELECT o.n, :patches::jsonb -> (o.n - 1) AS patch FROM (SELECT {include:marked/ordinal} AS n) o OFFSET 0) p,
         {include:deliveries/patched}
    WHERE {include:marked/writable}
),
marked AS (
    UPDATE {table} e
    SET {set_status}, outbox_deliveries = x.deliveries, {bare:locked_by} = NULL, {bare:locked_until} = NULL,
        outbox_transaction = NULL,
        published_topic = CASE x.status WHEN 1 THEN (:destinations::text[])[(:places::bigint[])[x.n]] ELSE e.published_topic END,
        published_partition = CASE x.status WHEN 1 THEN nullif((:topic_partitions::bigint[])[x.n], -1) END,
        published_offset = CASE x.status WHEN 1 THEN nullif((:offsets::bigint[])[x.n], -1) END
    FROM patched x WHERE e.ctid = x.tid
    RETURNING x.n, {include:marked/version} AS version, {status} AS status, x.status AS wanted,
              x.status = 3 OR x.deliveries @? '$.*.dead_letter_topic' AS is_listed,
              {partition} AS partition, e.outbox_seq AS seq, {identity} AS identity
),
noticed AS (
    INSERT INTO {waiting} (partition, seq, identity)
    SELECT m.partition, m.seq, m.identity FROM marked m WHERE m.is_listed ON CONFLICT DO NOTHING
)
SELECT string_agg(int4send(m.n) || m.version, '') FILTER (WHERE m.status = m.wanted),
       string_agg(int4send(m.n), '') FILTER (WHERE m.status = 1)
FROM marked m
