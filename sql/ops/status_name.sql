-- The statuses' names, to be indexed by status + 1.
(ARRAY['pending', 'processed', 'failed', 'cancelled'])
