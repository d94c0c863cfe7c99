-- Copies the segments' events from the number `first_number` on into the aside table, with their state.
INSERT INTO {table} ({include:append_only/columns}, {include:append_only/receipt_columns})
SELECT {include:append_only/columns}, {include:append_only/receipt_columns} FROM {events} e
WHERE {is_appended} AND e.outbox_seq >= first_number
ON CONFLICT (id, outbox_seq) DO NOTHING;
