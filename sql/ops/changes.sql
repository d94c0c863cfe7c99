-- The latest :limit changes to the event :id, or with NULL to anything.
SELECT c.changed_at AS time, c.action, c.changed_by AS by, c.reason, c.event_id AS id, c.destination,
       {include:ops/status_name}[c.old_status + 1] AS old_status, c.old_attempts,
       substring(c.old_error FROM {include:ops/without_response}) AS old_error, c.old_partition, c.old_offset
FROM ((SELECT c.* FROM {own:changes} c WHERE c.event_id = :id::text ORDER BY c.number + 0 DESC LIMIT :limit::bigint)
      UNION ALL
      (SELECT c.* FROM {own:changes} c WHERE :id IS NULL ORDER BY c.number DESC LIMIT :limit)) c
ORDER BY c.number DESC
