-- Stores :cause with the first stream of a queue.
WITH {include:marked/fence}
UPDATE {waiting} w SET cause = :cause::text WHERE w.ctid = ANY (ARRAY(
    SELECT CASE WHEN :is_retry::boolean
                THEN (SELECT w.ctid FROM {include:waiting/retries} ORDER BY w.due_at, w.seq LIMIT 1)
                ELSE (SELECT w.ctid FROM {include:waiting/first_attempts} ORDER BY w.due_at, w.seq LIMIT 1) END
    FROM (SELECT f.partition, :destination::text AS destination FROM fence f WHERE f.partition = :partition::int) q))
