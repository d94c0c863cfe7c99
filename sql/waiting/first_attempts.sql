-- The entries that begin a stream of the queue q, and wait only for their destination. Order them by due_at and seq.
{waiting} w WHERE w.partition = q.partition AND w.destination = q.destination AND w.due_at <= '-infinity'
