-- Finds the rows that are not yet marked, or are :only_pending, after they were updated. Returns, for each, its ordinal,
-- negative if its content is no longer what was read, and its version.
-- :digests has the SHA-256 of each row's content as it was read, as store/marked/marks.c writes it.
SELECT string_agg(int4send(r.n) || r.version, ''), NULL::bytea
FROM ROWS FROM (unnest(:partitions::bigint[]), unnest(:numbers::bigint[]), unnest(:identities::bigint[]),
                unnest(:branches::text[])) WITH ORDINALITY AS w (partition, seq, identity, branch, n)
CROSS JOIN LATERAL (
    SELECT {include:marked/version} AS version,
           CASE WHEN substr(:digests::bytea, w.n::int * 32 - 31, 32) = sha256(
               convert_to(concat({event_type}::text, chr(10), {topic}::text, chr(10), {key}, chr(10),
                                 nullif({headers}::text, '{}'), chr(10)), 'UTF8')
               || coalesce('=' || coalesce({payload_bytes}, convert_to({payload}::text, 'UTF8')), ''))
           THEN w.n ELSE -w.n END::int AS n
    FROM {table} e
    WHERE {same_event} AND ({status} + 0 <> 1 OR {locked_by} IS NOT NULL)
      AND (NOT :only_pending::boolean OR {include:deliveries/status} = 0) AND w.partition = ANY ({include:marked/leased})
    LIMIT 1
) r
HAVING {include:marked/sees_all}
