-- The notices of the partition p. Order them by destination, due_at and seq.
{waiting} w WHERE w.partition = p.partition AND w.destination IS NULL AND w.due_at <= '-infinity'
