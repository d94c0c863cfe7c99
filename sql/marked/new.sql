-- The rows e among those seen in the unread range u that are ours, are open, and have no entry of their own, in their order.
(SELECT e.* FROM {rows} e
 WHERE e.outbox_seq >= u.first
   AND e.outbox_seq <= least(u.last, (SELECT coalesce(s.numbers[cardinality(s.numbers)], -{MAX_SEQ} - 1) FROM seen s))
 ORDER BY e.outbox_seq LIMIT 2 * :limit) e
WHERE {include:deliveries/is_open} AND {partition} = ANY ({include:marked/leased}) AND {lacks_receipt}
  -- Mostly no unread number has an entry, and none need be sought.
  AND ((SELECT w.seq FROM {waiting} w WHERE w.seq >= (:firsts::bigint[])[1] ORDER BY w.seq LIMIT 1) IS NULL
       OR NOT {include:waiting/has_whole_entry})
OFFSET 0
