-- What operators see of the row c of the record.
c.changed_at AS time, c.action, c.changed_by AS by, c.reason, c.event_id AS id, c.destination, c.branch,
{include:ops/status_name}[c.old_status + 1] AS old_status, c.old_attempts,
substring(c.old_error FROM {include:ops/without_response}) AS old_error, c.old_partition, c.old_offset,
coalesce((SELECT f.number FROM {own:changes} f WHERE f.change = c.change AND f.place = 1), c.number) AS change
