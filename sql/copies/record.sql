-- Records that copies of the events with :ids have arrived at :destination.
WITH {include:ops/expire_changes}
INSERT INTO {own:changes} (change, place, action, changed_by, reason, event_id, destination)
SELECT :change::uuid, :recorded::bigint + g.n, 'copy', :author::text, :reason::text, g.id, :destination::text
FROM unnest(:ids::text[]) WITH ORDINALITY AS g (id, n)
