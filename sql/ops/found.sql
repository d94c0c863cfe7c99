-- The columns of sql/ops/selected.sql.
e.ctid AS tid, {id}::text AS id, e.outbox_seq AS seq, {identity} AS identity, {created_at}::timestamptz AS at
