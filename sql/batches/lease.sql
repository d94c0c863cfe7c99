-- Leases all of :events to :locked_by for :lease_ms, or none. Those that are rows of the marked table, as
-- marked/unchanged.sql takes them, must be pending and not locked; the others must not have been set aside.
-- Returns whether it has leased them, those that were set aside, and if it has not, the ordinals of the rows that
-- were free.
WITH {include:marked/fence},
verdict AS MATERIALIZED (
    SELECT v.*, v.set_aside = '{}' AND cardinality(v.free) = cardinality(:numbers::bigint[]) AND {include:marked/fence_holds} AS goes
    FROM (SELECT {set_aside_events} AS set_aside, ARRAY(
              SELECT {include:marked/ordinal} FROM {table} e
              WHERE {include:marked/unchanged} AND {include:deliveries/is_open} AND NOT {include:marked/foreign} AND (
                  e.xmax = '0' OR (SELECT l.xmin FROM {table} l WHERE l.ctid = e.ctid FOR NO KEY UPDATE SKIP LOCKED) = e.xmin)
          ) AS free OFFSET 0) v
),
leased AS (
    INSERT INTO {own:batches} (bucket, writer, turn, events, locked_by, locked_until, transaction, branch, schema_id)
    SELECT r.bucket, :writer::bigint, :turn::bigint, (:events::bigint[])[r.first : r.last], :locked_by::text,
           now() + :lease_ms::bigint * interval '1 ms', :transaction::text, r.branch, r.schema_id
    FROM {include:batches/runs} WHERE (SELECT v.goes FROM verdict v)
)
SELECT v.goes, v.set_aside, CASE WHEN NOT v.goes THEN v.free END FROM verdict v
