-- Where the audit goes on, whichever instance runs it: the table's block, and the entries' number.
SELECT p.audit_block, p.audit_seq FROM {own:partitions} p WHERE p.partition = 0
