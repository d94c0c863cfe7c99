-- Writes the statement that inserts a made-up row and returns its id, if this role may insert. The row has a value
-- for each column that needs one or would draw it from a sequence, as that draw could not be rolled back.
SELECT format('INSERT INTO %s AS e (%s) OVERRIDING SYSTEM VALUE VALUES (%s) RETURNING %s::text', {named_regclass},
              string_agg(quote_ident(a.attname), ', '),
              string_agg(format('%L::%s', CASE
                  WHEN a.attname = 'outbox_seq' THEN (1 - {MAX_SEQ})::text
                  WHEN t.typname = 'uuid' THEN gen_random_uuid()::text
                  WHEN t.typname IN ('json', 'jsonb') OR t.typcategory = 'A' THEN '{}'
                  WHEN t.typcategory = 'E' THEN (SELECT l.enumlabel::text FROM pg_enum l WHERE l.enumtypid = t.oid
                                                 ORDER BY l.enumsortorder LIMIT 1)
                  WHEN t.typcategory = 'D' THEN 'now'
                  WHEN t.typcategory = 'S' THEN 'rehearsal'
                  ELSE '0' END, format_type(a.atttypid, a.atttypmod)), ', '),
              {expression:id}) AS statement
FROM pg_attribute a
JOIN pg_type d ON d.oid = a.atttypid
JOIN pg_type t ON t.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
LEFT JOIN pg_attrdef f ON f.adrelid = a.attrelid AND f.adnum = a.attnum
WHERE a.attrelid = {named_regclass} AND a.attnum > 0 AND NOT a.attisdropped
  AND ((f.oid IS NULL AND (a.attnotnull OR d.typnotnull)) OR pg_get_expr(f.adbin, f.adrelid) LIKE 'nextval(%')
HAVING has_table_privilege({named_regclass}, 'INSERT')
