-- The last number that was drawn.
(SELECT s.last_value - (NOT s.is_called)::int FROM {own:seq} s)
