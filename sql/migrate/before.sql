-- Notes the objects, columns and storage options that are there already, so that the checks below can tell what is new.
DO $outbox$
BEGIN
    PERFORM set_config('outbox.existing', coalesce(array_agg(DISTINCT known)::text, '{}'), false)
    FROM (
        {include:migrate/own}
    ) o
    LEFT JOIN pg_attribute a ON a.attrelid = o.oid AND o.kind = 'TABLE' AND a.attnum > 0
    LEFT JOIN pg_class c ON c.oid = o.oid AND o.kind = 'TABLE',
    unnest(ARRAY[o.oid::text, concat(o.oid, '.', a.attname)]
           || ARRAY(SELECT concat(o.oid, ' ', unnest(c.reloptions)))) AS known;
END
$outbox$;
