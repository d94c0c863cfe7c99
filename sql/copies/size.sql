-- The size of e, as marked/bounded.sql has it.
(coalesce(octet_length({payload_bytes}), octet_length({payload}::text), 0)::bigint + coalesce(octet_length({key}), 0)
 + coalesce(octet_length(nullif({headers}::text, '{}')), 0))
