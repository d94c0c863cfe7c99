-- What is kept beside the table about the branches of the events with :numbers and :identities: a row for each entry, and
-- one for each last lease. They have the event's ordinal, the branch, whether it is an entry, and a transaction and a schema.
WITH given AS MATERIALIZED (
    SELECT g.* FROM ROWS FROM (unnest(:numbers::bigint[]), unnest(:identities::bigint[])) WITH ORDINALITY AS g (seq, identity, n)
    WHERE g.seq <= greatest(:noted::bigint, (SELECT max(w.seq) FROM {waiting} w))
)
SELECT g.n, w.branch::text, true, NULL::text, NULL::int FROM given g CROSS JOIN LATERAL (
    SELECT w.branch FROM {waiting} w WHERE (w.seq, w.identity, w.xid) = (g.seq, g.identity, 0) AND w.branch <> '' OFFSET 0
) w
UNION ALL
SELECT g.n, b.branch, false, b.transaction, b.schema_id FROM given g CROSS JOIN LATERAL (
    SELECT DISTINCT ON (b.branch) b.* FROM {batches} b
    WHERE b.bucket = g.seq >> {BUCKET_BITS} AND g.seq # g.identity = ANY (b.events) AND b.branch IS NOT NULL
    ORDER BY b.branch, {include:batches/last_first}
) b
