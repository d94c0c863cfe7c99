-- A CTE that deletes more expired records than one statement can add, so the record levels off.
expired AS (
    DELETE FROM {own:changes} c WHERE c.ctid = ANY (ARRAY(
        SELECT c.ctid FROM {own:changes} c
        WHERE c.number = ANY (ARRAY(SELECT o.number FROM {own:changes} o ORDER BY o.number LIMIT 4000))
          AND c.changed_at < now() - interval '90 days'
        FOR UPDATE SKIP LOCKED))
)
