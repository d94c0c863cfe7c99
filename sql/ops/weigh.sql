-- Counts the new events among the first u.most rows above u.after and up to u.upto.
SELECT count(*) AS seen, max(r.seq) AS reached, count(r.due_at) FILTER (WHERE r.is_new) AS due,
       count(*) FILTER (WHERE r.is_new AND r.due_at IS NULL) AS delayed, min(r.due_at) AS due_at
FROM (SELECT e.outbox_seq AS seq, {include:ops/is_new} AS is_new, {include:ops/due_at} AS due_at
      FROM {events} e WHERE e.outbox_seq > u.after AND e.outbox_seq <= u.upto
      ORDER BY e.outbox_seq LIMIT u.most) r
