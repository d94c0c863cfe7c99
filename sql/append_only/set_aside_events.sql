-- An array of those of the :appended events, which lie in :buckets, that were set aside.
ARRAY(SELECT a.event
      FROM (SELECT unnest(r.events) AS event FROM {own:receipts} r WHERE r.is_aside AND r.bucket = ANY (:buckets::bigint[])) a
      WHERE a.event = ANY (:appended::bigint[]))
