-- How many seconds ago d.due_at was, or NULL.
CASE WHEN d.due_at IS NOT NULL THEN extract(epoch FROM now() - least(greatest(d.due_at, 'epoch'), now()))::float8 END
