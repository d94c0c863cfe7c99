-- The latest :limit changes to the event :id, or with NULL to anything.
SELECT {include:ops/change_columns}
FROM ((SELECT c.* FROM {own:changes} c WHERE c.event_id = :id::text ORDER BY c.number + 0 DESC LIMIT :limit::bigint)
      UNION ALL
      (SELECT c.* FROM {own:changes} c WHERE :id IS NULL AND c.action <> 'nothing' ORDER BY c.number DESC LIMIT :limit)) c
ORDER BY c.number DESC
