-- Takes the bodies out of the inbox's conflicts about the events with :ids, and returns from how many. Their hashes
-- stay, so that a repeat is still known.
WITH forgotten AS (
    UPDATE inbox_messages m SET body = NULL WHERE m.status = 'conflict' AND m.id = ANY (:ids::text[]) AND m.body IS NOT NULL
    RETURNING 1
)
SELECT count(*) FROM forgotten
