-- The branch of e that a change is for: :branch if e has that and others. Else it is empty, for all of e.
CASE WHEN :branch::text IS NULL THEN '' ELSE (
    SELECT CASE WHEN b.branches ? :branch AND b.branches - :branch <> '{}' THEN :branch ELSE '' END
    FROM (SELECT {include:branches/all} AS branches OFFSET 0) b) END
