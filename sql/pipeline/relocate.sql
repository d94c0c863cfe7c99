-- Finds the rows that are not yet marked, after someone else has updated them. Returns, for each, its ordinal
-- (4 bytes), negative if its content is no longer what was read, and its version.
-- $7 the SHA-256 of each row's content as it was read, as store/marked/events.c writes it.
WITH {include:pipeline/located}
SELECT string_agg(int4send(CASE WHEN substr($7::bytea, x.n * 32 - 31, 32) = sha256(
           convert_to(concat({event_type}::text, chr(10), {topic}::text, chr(10), {key}, chr(10),
                             nullif({headers}::text, '{}'), chr(10)), 'UTF8')
           || coalesce('=' || coalesce({payload_bytes}, convert_to({payload}::text, 'UTF8')), ''))
       THEN x.n ELSE -x.n END) || {include:pipeline/version}, '')
FROM located x JOIN {table} e ON e.ctid = x.tid
WHERE {status} + 0 <> 1 OR {locked_by} IS NOT NULL
