-- What has been done to the table since migrate that breaks publishing, and the SQL that mends it.
SELECT format('trigger %I is disabled', t.tgname), format('ALTER TABLE %s ENABLE TRIGGER %I;', t.tgrelid::regclass, t.tgname)
FROM pg_catalog.pg_trigger t
WHERE t.tgrelid = {table_regclass} AND t.tgname IN ({text:refile}, {text:reroute}) AND t.tgenabled NOT IN ('O', 'A')
UNION ALL
SELECT format('trigger %I is missing', n.name), NULL
FROM unnest(ARRAY[{text:refile}, {text:reroute}]) n (name)
WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_trigger t WHERE t.tgrelid = {table_regclass} AND t.tgname = n.name)
UNION ALL
SELECT format('index %I is missing or invalid', {text:queue}), NULL
WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
                  WHERE i.indrelid = {table_regclass} AND c.relname = {text:queue} AND i.indisvalid)
LIMIT 1
