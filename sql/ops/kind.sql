-- A hash of all that the routes read of e.
hashtextextended(coalesce({event_type}::text, '') COLLATE "C", hashtextextended(coalesce({topic}::text, '') COLLATE "C",
    CASE WHEN :header_size::int > 0 THEN hashtextextended(coalesce({headers}::text, '') COLLATE "C", 0) ELSE 0 END))
