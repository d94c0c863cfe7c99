-- Since when e is due, or NULL. An event that an operator sent again is due from then on.
CASE WHEN ({is_pending} OR {include:ops/goes_on}) AND ({deliver_at} > now()) IS NOT TRUE THEN coalesce(greatest(
    {created_at}::timestamptz, {deliver_at}::timestamptz,
    CASE WHEN e.published_topic IS NOT NULL OR {created_at} < (SELECT m.migrated_at FROM {own:schema} m)
         THEN (SELECT c.changed_at FROM {own:changes} c WHERE c.event_id = {id}::text
               ORDER BY c.event_id DESC, c.number DESC LIMIT 1) END), now()) END
