-- Notes where the audit goes on. Losing this write only repeats a step.
UPDATE {own:partitions} p SET audit_block = :block::bigint, audit_seq = :after::bigint
WHERE p.partition = 0 AND (p.audit_block, p.audit_seq) IS DISTINCT FROM (:block, :after)
RETURNING set_config('synchronous_commit', 'off', true)
