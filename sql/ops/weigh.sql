-- Counts the first w.most rows of the queue q between w.after and w.upto. An event that an operator sent
-- again is due from then on.
SELECT count(*) AS seen, max(r.seq) AS reached, count(*) FILTER (WHERE r.status = 2) AS failed,
       count(*) FILTER (WHERE r.status = 0 AND r.due_at IS NOT NULL) AS due,
       count(*) FILTER (WHERE r.status = 0 AND r.due_at IS NULL) AS delayed,
       min(r.due_at) AS due_at
FROM (SELECT e.outbox_seq AS seq, {status}::int AS status,
             CASE WHEN {status} + 0 = 0 AND ({deliver_at} > now()) IS NOT TRUE THEN coalesce(greatest(
                 {created_at}::timestamptz, {deliver_at}::timestamptz,
                 CASE WHEN e.published_topic IS NOT NULL OR {created_at} < (SELECT m.migrated_at FROM {own:schema} m)
                      THEN (SELECT c.changed_at FROM {own:changes} c WHERE c.event_id = {id}::text
                            ORDER BY c.event_id DESC, c.number DESC LIMIT 1) END), now()) END AS due_at
      FROM {table} e
      WHERE e.outbox_lane = q.lane AND {partition} = q.partition
        AND e.outbox_seq > w.after AND e.outbox_seq <= w.upto
      ORDER BY e.outbox_seq LIMIT w.most) r
