-- Counts the new events among the first u.most rows above u.after and up to u.upto, in a row for each kind.
SELECT sum(count(*)) OVER () AS seen, max(max(r.seq)) OVER () AS reached, count(r.due_at) FILTER (WHERE r.is_new) AS due,
       count(*) FILTER (WHERE r.is_new AND r.due_at IS NULL) AS delayed, min(r.due_at) AS due_at,
       min(r.due_at) FILTER (WHERE r.is_new) AS new_due_at, r.branches, r.route_type, r.route_topic, r.route_headers
FROM (SELECT e.outbox_seq AS seq, {include:ops/is_new} AS is_new, {include:ops/due_at} AS due_at, {include:ops/routing}
      FROM {events} e WHERE e.outbox_seq > u.after AND e.outbox_seq <= u.upto
      ORDER BY e.outbox_seq LIMIT u.most) r
GROUP BY r.branches, r.route_type, r.route_topic, r.route_headers
