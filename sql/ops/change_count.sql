-- How many rows the change has whose first is c.
coalesce((SELECT max(o.place) FROM {own:changes} o WHERE o.change = c.change), 1)
