-- Waits for the relays' writes that are under way, and holds up all others until this transaction ends. A statement
-- takes its locks before its snapshot, so each side sees all that the other has done. A client that freezes here is
-- cut off.
SET LOCAL lock_timeout = '2s';
SET LOCAL idle_in_transaction_session_timeout = '2s';
LOCK TABLE {own:leases} IN EXCLUSIVE MODE
