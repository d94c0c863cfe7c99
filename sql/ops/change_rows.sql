-- Up to :limit rows of the change :number, beyond the place :after. A row without `change` stands alone.
WITH line AS (SELECT f.* FROM {own:changes} f WHERE f.number = :number::bigint AND f.place = 1 AND f.action <> 'nothing')
SELECT {include:ops/change_columns}, c.place
FROM (SELECT f.* FROM line f WHERE :after::bigint < 1
      UNION ALL
      (SELECT c.* FROM {own:changes} c WHERE c.change = (SELECT f.change FROM line f) AND c.place > greatest(:after, 1)
       ORDER BY c.place LIMIT :limit::bigint)) c
ORDER BY c.place LIMIT :limit
